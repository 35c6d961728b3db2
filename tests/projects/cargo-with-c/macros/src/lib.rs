use proc_macro::TokenStream;

#[proc_macro]
pub fn host_has_files(_: TokenStream) -> TokenStream {
    std::fs::exists(env!("CARGO_MANIFEST_DIR")).unwrap().to_string().parse().unwrap()
}
