# The staff's commands, which follow the students'.

DIR ?= $(ROOT)../course-for-students
export SUBMISSIONS ROSTER DIR

help::
	@echo "make verify                test the course's tests (STRENGTH=1 to look for gaps)"
	@echo "make release DIR=folder    build the student's copy"
	@echo "make gradescope ASSIGN=ID  build the zip for Gradescope"
	@echo "make grade ASSIGN=ID SUBMISSIONS=download.zip    grade a class (ROSTER=file.csv)"

verify: $(READY)
	@$(GRADER) verify $(ID) $(if $(STRENGTH),--strength)

release: $(READY)
	@$(GRADER) release "$$DIR" $(ID) $(wordlist 2,$(words $(NAMED)),$(NAMED))

gradescope: $(READY)
	@$(GRADER) gradescope $(ID)

grade: $(READY)
	@$(GRADER) grade "$$ASSIGN" $(if $(SUBMISSIONS),"$$SUBMISSIONS") \
		$(if $(ROSTER),--roster "$$ROSTER") $(if $(DEVICE),--device "$$DEVICE")
