fn main() -> std::process::ExitCode {
    snowsink::cli::main()
}
