//! Compiles the operation table into `Op`, and names this version of the sources, so that cached
//! answers and a cluster's workers can be told from those of another.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const TABLE: &str = "../autoise/ir/operations.txt";
const SHIFTS: [&str; 4] =
    ["shl(a,and(b,31))", "lshr(a,and(b,31))", "ashr(a,and(b,31))", "fshl(a,b,c)"];

fn main() -> io::Result<()> {
    let table = fs::read_to_string(TABLE)?;
    let rows = table.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let rows: String = rows.map(compile_row).collect();
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("operations.rs"), format!("operations! {{ |a, b, c, lookup|\n{rows}}}"))?;

    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(rows.as_bytes());
    let mut files = sources(Path::new("src"))?;
    files.sort();
    for file in files {
        hasher.write(&fs::read(file)?);
    }
    println!("cargo::rustc-env=SOURCE_DIGEST={:016x}", hasher.finish());
    println!("cargo::rerun-if-changed=src\ncargo::rerun-if-changed={TABLE}");
    Ok(())
}

/// As one entry for the macro in `src/operation.rs`.
fn compile_row(row: &str) -> String {
    let [name, area, delay, commutes, meaning @ ..] = &Vec::from_iter(row.split_whitespace())[..]
    else {
        panic!("{TABLE}: the row {row:?} lacks a column")
    };
    let (meaning, commutes) = (meaning.concat(), *commutes == "yes");
    let words = Vec::from_iter(meaning.split(['(', ',', ')']));
    let arity = ["a", "b", "c"].iter().rposition(|name| words.contains(name)).unwrap_or(0) + 1;
    let shift_operand = SHIFTS.contains(&meaning.as_str()).then_some(arity - 1);
    let separators = meaning.matches(['(', ',', ')']).chain([""]);
    let code: String = words.iter().zip(separators).map(|(word, end)| rust(word) + end).collect();
    let variant = name[..1].to_uppercase() + &name[1..];
    format!("{variant}: {area}f64, {delay}f64, {commutes}, {arity}, {shift_operand:?}, {code};\n")
}

/// A meaning is Rust already, but for its numbers and its `zext[64]`.
fn rust(word: &str) -> String {
    match word.trim_end_matches(']').split_once('[') {
        Some((conversion, width)) => format!("Bits::<{width}>::{conversion}"),
        None if word.starts_with(char::is_numeric) => format!("Bits::new({word})"),
        None => word.into(),
    }
}

fn sources(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        return Ok(Vec::from_iter(is_rust.then(|| path.to_owned())));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(sources(&entry?.path())?);
    }
    Ok(files)
}
