//! The attribute that `pleat-testkit` exports as `needs`.

use proc_macro::TokenStream;

/// Marks a test as ignored unless its `corpus`, `postgres`, `browser`, `openssl` or `tmpfs` was to be had when
/// the test kit was built. It may name several, and stands above `#[test]`.
///
/// With `PLEAT_TEST_CORPUS` or its like set to `required`, the test runs anyway, and fails if that is absent.
#[proc_macro_attribute]
pub fn needs(need: TokenStream, test: TokenStream) -> TokenStream {
    // Attributes expand from the top, and a `#[test]` that has expanded no longer sees an `#[ignore]`.
    let is_above_test = test.to_string().replace(' ', "").contains("#[test]");
    let needs: Option<Vec<_>> = need.to_string().split(',').map(|need| presence(need.trim())).collect();
    let prefix = match needs {
        _ if !is_above_test => r#"compile_error!("put `#[needs]` above `#[test]`");"#.to_owned(),
        None => {
            r#"compile_error!("expected `corpus`, `postgres`, `browser`, `openssl` or `tmpfs`");"#.to_owned()
        }
        Some(needs) => {
            let absent = needs.into_iter().find(|(runs, _)| *runs != "true");
            absent.map(|(_, reason)| format!(r#"#[ignore = "left out: {reason}"]"#)).unwrap_or_default()
        }
    };
    prefix.parse::<TokenStream>().into_iter().chain([test]).collect()
}

/// Whether tests with this `need` run, and why not otherwise.
fn presence(need: &str) -> Option<(&'static str, &'static str)> {
    match need {
        "corpus" => Some((env!("RUNS_WITH_CORPUS"), "there is no ../shared/corpus")),
        "postgres" => Some((env!("RUNS_WITH_POSTGRES"), "PostgreSQL is not installed")),
        "browser" => Some((env!("RUNS_WITH_BROWSER"), "there is no chromium on PATH")),
        "openssl" => Some((env!("RUNS_WITH_OPENSSL"), "OpenSSL 3 is not installed")),
        "tmpfs" => Some((env!("RUNS_WITH_TMPFS"), "only root on Linux may mount a tmpfs")),
        _ => None,
    }
}
