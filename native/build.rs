//! Names this version of the Rust sources, so that cached answers and a cluster's workers can be
//! told from those of another.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = rustc_hash::FxHasher::default();
    let mut files = sources(Path::new("src"))?;
    files.sort();
    for file in files {
        hasher.write(&fs::read(file)?);
    }
    println!("cargo::rustc-env=SOURCE_DIGEST={:016x}", hasher.finish());
    println!("cargo::rerun-if-changed=src");
    Ok(())
}

fn sources(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        let is_rust = path.extension().is_some_and(|it| it == "rs");
        return Ok(Vec::from_iter(is_rust.then(|| path.to_owned())));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(sources(&entry?.path())?);
    }
    Ok(files)
}
