fn main() {
    // Migrations are embedded, and a new file would otherwise be left out without a word.
    println!("cargo::rerun-if-changed=../../migrations");
}
