//! One page that holds its style, its script and the profile.

pub fn render(json: &str) -> String {
    // Within a JSON string this means the same, and no name can end the element that holds the data.
    let data = json.replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = data
    )
}
