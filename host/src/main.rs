/// Reuses the large buffers that pass between threads, which the system's allocator gives back to
/// the kernel and then has to fault in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    snowsink::cli::main()
}
