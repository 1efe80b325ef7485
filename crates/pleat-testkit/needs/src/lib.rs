//! The attribute that `pleat-testkit` exports as `needs`.

use proc_macro::TokenStream;

/// Marks a test as ignored unless its `corpus`, `postgres` or `browser` was found when the test kit was built.
/// It stands above `#[test]`.
///
/// With `PLEAT_TEST_CORPUS`, `PLEAT_TEST_POSTGRES` or `PLEAT_TEST_BROWSER` set to `required`, the test runs
/// anyway, and fails if it is absent.
#[proc_macro_attribute]
pub fn needs(need: TokenStream, test: TokenStream) -> TokenStream {
    // Attributes expand from the top, and a `#[test]` that has expanded no longer sees an `#[ignore]`.
    let is_above_test = test.to_string().replace(' ', "").contains("#[test]");
    let prefix = match need.to_string().as_str() {
        _ if !is_above_test => r#"compile_error!("put `#[needs]` above `#[test]`");"#.to_owned(),
        "corpus" => ignored_unless(env!("RUNS_WITH_CORPUS"), "there is no ../shared/corpus"),
        "postgres" => ignored_unless(env!("RUNS_WITH_POSTGRES"), "PostgreSQL is not installed"),
        "browser" => ignored_unless(env!("RUNS_WITH_BROWSER"), "there is no chromium on PATH"),
        _ => r#"compile_error!("expected `corpus`, `postgres` or `browser`");"#.to_owned(),
    };
    prefix.parse::<TokenStream>().into_iter().chain([test]).collect()
}

fn ignored_unless(runs: &str, reason: &str) -> String {
    format!(r#"#[cfg_attr(not({runs}), ignore = "left out: {reason}")]"#)
}
