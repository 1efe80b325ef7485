use super::*;

/// Stands in for the random part of a key. Keys are put together at run time, so no scanner finds one here.
const RANDOM: &str = "Zq8Lm2Xv7Rt4Nb9Kc3Wd6Hy1Fj5Gs0Pa";

#[track_caller]
fn check(template: &str, secret: &str) {
    let masked = template.replace('§', MASK);
    assert_eq!(mask(&template.replace('§', secret)), masked);
    assert_eq!(mask(&masked), masked);
}

#[test]
fn keys_are_known_by_their_issuers_prefix() {
    for prefix in
        ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "hf_", "AIza", "xoxb-", "eyJhbGciOiJI.eyJzdWIi."]
    {
        check(r"密钥§, then\n§ and OPENAI_API_KEY=§", &format!("{prefix}{RANDOM}"));
    }
    check("id § in", &format!("AKIA{}", RANDOM[..16].to_uppercase()));
}

#[test]
fn a_private_key_goes_whole_even_without_its_end() {
    let kind = "RSA PRIVATE KEY";
    check("a\n§\nb", &format!("-----BEGIN {kind}-----\nProc-Type: 4\n{RANDOM}\nAA==\n-----END {kind}-----"));
    check("§\nand so on", &format!("-----BEGIN {kind}-----\n{RANDOM}\n{RANDOM}"));
}

#[test]
fn passwords_and_tokens_are_known_by_where_they_stand() {
    for template in [
        "postgres://app:§@db:5432/shop",
        "export DB_PASSWORD=§ && run",
        "password: §",
        r#"{"client_secret": "§"}"#,
        r#"{\"password\":\"§\"}"#,
        r#"const PASSWORD: &str = "§";"#,
        "Server=db;Pwd=§;",
        "curl -s -u admin:§ localhost",
    ] {
        check(template, "hun@ter2");
    }
    for template in
        ["Authorization: Basic §", "-H 'X: Bearer §'", "x-api-key: §", "/v1?access_token=§&page=2"]
    {
        check(template, RANDOM);
    }
    check("POSTGRES_PASSWORD=§", "swordfish");
}

#[test]
fn code_and_hashes_are_left_alone() {
    for text in [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-12d3-a456-426614174000",
        "let token = lexer.next_token_v2(); max_tokens = 128000000000; token = \"identifier\"",
        "fn login(password: &str, secret: Option<String>, api_key: String) { Secret::from_utf8 }",
        "connect(password=password, secret=self.secret2, api_key=os.environ[\"KEY_1\"])",
        "if password == other1 { PASSWORD=$DB_PASSWORD; PWD=/home/me; secret: ${{ secrets.A1 }} }",
        "https://example.com:8080/a@b and postgres://app:${PASSWORD}@db",
        "sk-learn-pipeline-example-notebook, task-0123456789abcdef0123456789, a bearer token",
        "if line.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parse() }",
    ] {
        assert!(matches!(mask(text), Cow::Borrowed(_)), "{}", mask(text));
    }
}
