"""What a call costs besides its kernels. Each file has a function from Settings to Figures."""
