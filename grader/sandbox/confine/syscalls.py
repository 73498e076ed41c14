"""The system calls that confined code may make, as a seccomp program.

It is a list of what is allowed, so a call that nobody thought of is refused.
"""

import errno
import fcntl
import mmap
import os
import signal
import socket
import tempfile
import termios

lazy import pyseccomp as seccomp

# Stands for the sandbox's own process id, which is filled in after the fork.
OWN_PID = 0x7ABCDEF1

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev lseek close dup dup2 dup3 sendfile
    fstat stat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename
    renameat renameat2 ftruncate umask pipe pipe2 poll ppoll select pselect6 epoll_create1
    epoll_ctl epoll_wait epoll_pwait eventfd2 recvfrom sendto getsockname munmap mremap mprotect
    brk madvise msync membarrier get_mempolicy futex set_robust_list rseq exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall pause alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times getrusage getpid gettid getppid getuid geteuid getgid
    getegid getgroups getrandom uname sysinfo sched_yield sched_getaffinity getcpu getrlimit
    arch_prctl
"""
# Landlock does not cover these. They report success, or shutil.copy would fail.
_IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat setxattr
    lsetxattr fsetxattr flock fsync fdatasync
"""
_UNSUPPORTED = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"
# The driver binds a local socket of its own. With no `connect`, it reaches nobody.
_FOR_CUDA = """
    mmap bind listen setsockopt getsockopt memfd_create mlock munlock mbind set_mempolicy
    sched_get_priority_max sched_get_priority_min
"""
# The second byte of an ioctl request names its driver: NVIDIA's two, and that of WSL.
_GPU_DRIVERS = (ord("F"), 0, ord("G"))
_CLONE_THREAD = 0x10000
_MAP_GROWSDOWN = 0x100
_PR_SET_NAME = 15


def program(cuda: bool) -> bytes:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(action: int, names: str, *conditions: object) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                rules.add_rule(action, name, *conditions)

    def allow(names: str, argument: int, value: int, mask: int = 2**32 - 1, *more: object) -> None:
        add(seccomp.ALLOW, names, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value), *more)

    add(seccomp.ALLOW, _ALLOWED)
    add(seccomp.ERRNO(0), _IGNORED)
    add(seccomp.ERRNO(errno.ENOTSUP), _UNSUPPORTED)
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be seen; libc then uses clone
    allow("clone", 0, _CLONE_THREAD, _CLONE_THREAD)
    allow("prlimit64", 0, 0)
    allow("prctl", 0, _PR_SET_NAME)
    allow("socketpair", 1, socket.SOCK_STREAM, 0xF)
    # A sandbox that dies of SIGKILL was killed by the machine, which is no fault of the student's.
    allow("kill", 0, OWN_PID, 2**32 - 1, seccomp.Arg(1, seccomp.NE, signal.SIGKILL))
    allow("tgkill", 0, OWN_PID, 2**32 - 1, seccomp.Arg(2, seccomp.NE, signal.SIGKILL))
    for name, flags in (("open", 1), ("openat", 2)):
        # Before its third version, Landlock lets a read-only open truncate the file.
        allow(name, flags, 0, os.O_TRUNC)
        allow(name, flags, os.O_WRONLY, os.O_ACCMODE)
        allow(name, flags, os.O_RDWR, os.O_ACCMODE)
    # Not F_SETOWN or FIOSETOWN, which have the kernel signal another process.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", 1, command)
    allow("fcntl", 1, fcntl.F_SETFL, 2**32 - 1, seccomp.Arg(2, seccomp.MASKED_EQ, os.O_ASYNC, 0))
    for request in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", 1, request)
    if cuda:
        add(seccomp.ALLOW, _FOR_CUDA)
        for driver in _GPU_DRIVERS:
            allow("ioctl", 1, driver << 8, 0xFF00)
        # It looks for the socket of an MPS daemon, and this is the answer where none runs.
        add(seccomp.ERRNO(errno.ENOENT), "connect")
        allow("socket", 0, socket.AF_UNIX, 2**32 - 1, _type_is(socket.SOCK_SEQPACKET))
    else:
        # Shared anonymous memory and stacks escape RLIMIT_DATA.
        allow("mmap", 3, 0, mmap.MAP_SHARED | _MAP_GROWSDOWN)
        allow("mmap", 3, 0, mmap.MAP_ANONYMOUS | _MAP_GROWSDOWN)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _type_is(kind: int) -> object:
    return seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, kind)
