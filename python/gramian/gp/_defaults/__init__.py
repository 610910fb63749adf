"""What a fit works out before its search: the kernel's form, where to start, and the prior."""
