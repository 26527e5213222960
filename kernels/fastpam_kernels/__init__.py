"""Array kernels: arrays in, arrays out. They know nothing of files or of fastpam."""
