include ../../Makefile
