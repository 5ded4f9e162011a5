//! The floor for one call: prints the milliseconds to start a program with `posix_spawn` and wait for it. It is the mean
//! of as many calls as the other figures in its row.
//! Usage: floor <calls> <program> [arguments]

use std::env;
use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = env::args().collect();
    let [_, calls, program, args @ ..] = &words[..] else { return Err("expected a count and a program".into()) };
    let calls: u32 = calls.parse()?;
    let start = Instant::now();
    for _ in 0..calls {
        Command::new(program).args(args).env_clear().stdin(Stdio::null()).stdout(Stdio::null()).status()?;
    }
    println!("{}", (start.elapsed() / calls).as_secs_f64() * 1000.0);
    Ok(())
}
