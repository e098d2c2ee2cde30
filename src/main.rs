/// The system's allocator returns large blocks at once, so each job would fault its pages in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    scanlab::cli::main()
}
