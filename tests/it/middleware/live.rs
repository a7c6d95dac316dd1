//! Against llama.cpp's server, which somebody else wrote. Its model is too small to choose a
//! skill, so this shows only that our requests are accepted and its responses understood.

use super::sender::run;
use super::*;
use crate::support::required;

#[test]
#[ignore = "needs llama-server at SKILLBELT_TEST_MODEL_URL"]
fn run_completes_a_tool_round_in_three_dialects_streamed_and_not() {
    let server = required("SKILLBELT_TEST_MODEL_URL");
    let task = "Call load_skill_reference with name refunds.";
    for (api, path) in [("openai-chat", "/v1"), ("openai-responses", "/v1"), ("anthropic", "")] {
        for mode in [&[][..], &["--stream"]] {
            let url = format!("{server}{path}");
            let options = [task, "--json", "--api", api, "--base-url", &url, "--model", "local"];
            let output = run(&skills(), None, &[&options, mode].concat());
            assert!(output.status.success(), "{api}: {}", String::from_utf8_lossy(&output.stderr));
            let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
            println!("{api} {mode:?}: {printed}");

            let [first, second, ..] = &printed["steps"].as_array().unwrap()[..] else { panic!() };
            let call = json!({"name": LOAD, "arguments": {"name": "refunds"}, "is_error": false});
            assert_eq!(first["calls"][0], call);
            assert!(second["usage"]["cache_read"].as_u64() > Some(0));
            assert_ne!(printed["text"], "");
        }
    }
}

#[test]
#[ignore = "needs llama-server at SKILLBELT_TEST_MODEL_URL"]
fn eval_records_what_the_model_loads() {
    let (tree, url) = (skills(), required("SKILLBELT_TEST_MODEL_URL") + "/v1");
    tree.file("refunds.yaml", "- Call load_skill_reference with name refunds.");
    let model = ["--base-url", &url, "--model", "local", "--repeats", "2"];
    let report = tree.json(&[&["eval", "refunds.yaml", "--source", "."], &model[..]].concat());
    println!("{report}");
    assert_eq!([&report["cases"], &report["passed"], &report["errors"]], [2, 2, 0]);
    let trial = &report["trials"][0];
    assert!(trial["rounds"].as_u64() > Some(1) && trial["tokens"].as_u64() > Some(0));
}
