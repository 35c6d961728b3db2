/// Whether the project's own manifest is out of reach.
///
/// ```
/// assert!(cargo_with_c::is_confined());
/// ```
pub fn is_confined() -> bool {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).is_err()
}

#[test]
#[should_panic(expected = "confined")]
fn unwinds_in_the_sandbox() {
    assert!(!is_confined(), "confined");
}
