"""What kernels are built on: the decorator and its cache, vector instructions, random numbers and threads."""
