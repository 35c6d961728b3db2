fn main() {
    cc::Build::new().file("src/sum.c").warnings_into_errors(true).compile("sum");
}
