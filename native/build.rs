//! Compiles the operation table into `Op`, and names this version of the sources, so that cached
//! answers and a cluster's workers can be told from those of another.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const TABLE: &str = "../autoise/ir/operations.txt";
const SHIFTS: [&str; 4] =
    ["shl(a,and(b,w-1))", "lshr(a,and(b,w-1))", "ashr(a,and(b,w-1))", "fshl(a,b,c)"];

fn main() -> io::Result<()> {
    let table = fs::read_to_string(TABLE)?;
    let rows = table.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let at_width = |width| rows.clone().filter_map(move |row| compile_row(row, width));
    let rows: String = at_width(32).chain(at_width(64)).collect();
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

/// Its operation of this width, if it has one, as an entry for the macro in `src/operation.rs`.
fn compile_row(row: &str, width: u32) -> Option<String> {
    let [name, area, delay, commutes, meaning @ ..] = &Vec::from_iter(row.split_whitespace())[..]
    else {
        panic!("{TABLE}: the row {row:?} lacks a column")
    };
    let (meaning, commutes) = (meaning.concat(), *commutes == "yes");
    let words = Vec::from_iter(meaning.split(['(', ',', ')']));
    let arity = ["a", "b", "c"].iter().rposition(|name| words.contains(name)).unwrap_or(0) + 1;
    let shift_operand = SHIFTS.contains(&meaning.as_str()).then_some(arity - 1);
    let family = name[..1].to_uppercase() + &name[1..];
    let (variant, read) = match (name.ends_with("64"), width) {
        (true, 32) => return None,
        (true, _) | (_, 32) => (family.clone(), 32),
        _ => (format!("{family}{width}"), width),
    };
    let separators = meaning.matches(['(', ',', ')']).chain([""]);
    let code: String =
        words.iter().zip(separators).map(|(word, end)| rust(word, read) + end).collect();
    let columns = format!("{area}f64, {delay}f64, {commutes}, {arity}, {shift_operand:?}");
    Some(format!("{variant}: {family}, {width}, {read}, {columns}, {code};\n"))
}

/// A meaning is Rust already, but for its numbers and its `zext[2w]`.
fn rust(word: &str, width: u32) -> String {
    let number = |text: &str| match text {
        "w" => Some(width.to_string()),
        "2w" => Some((2 * width).to_string()),
        "w-1" => Some((width - 1).to_string()),
        _ => text.starts_with(char::is_numeric).then(|| text.into()),
    };
    match word.trim_end_matches(']').split_once('[') {
        Some((conversion, to)) => {
            format!("Bits::<{}>::{conversion}", number(to).expect("a width is a number"))
        }
        None => number(word).map_or(word.into(), |number| format!("Bits::new({number})")),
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
