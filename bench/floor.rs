//! The floor for one call: prints the median milliseconds to start a program with `posix_spawn` and wait for it.

use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, io};

fn main() -> io::Result<()> {
    let program = env::args_os().nth(1).ok_or(io::ErrorKind::InvalidInput)?;
    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        Command::new(&program).env_clear().stdin(Stdio::null()).stdout(Stdio::null()).status()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64() * 1000.0);
    Ok(())
}
