"""Other loaders, each a program that loads $BENCH_INPUT by its fastest known way."""
