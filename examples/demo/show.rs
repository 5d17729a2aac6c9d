//! Prints the AdmissionReview on standard input readably, with its patch decoded, so that the demo
//! needs no jq.

use std::{error::Error, io};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    let review: Value = serde_json::from_reader(io::stdin())?;
    let response = &review["response"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();

    println!(
        "{}",
        if response["allowed"] == true {
            "Admitted."
        } else {
            "Denied."
        }
    );
    for line in text(&response["status"]["message"]).lines() {
        println!("  {line}");
    }
    for warning in response["warnings"].as_array().into_iter().flatten() {
        println!("  Warning: {}", text(warning));
    }
    if let Some(patch) = response["patch"].as_str() {
        for step in serde_json::from_slice::<Vec<Value>>(&BASE64_STANDARD.decode(patch)?)? {
            println!(
                "  {} {}{}",
                text(&step["op"]),
                text(&step["path"]),
                step.get("value")
                    .map(|value| shown(value, 2))
                    .unwrap_or_default()
            );
        }
    }
    Ok(())
}

/// On one line if it is short, and otherwise on one for each field. A script is cut short.
fn shown(value: &Value, depth: usize) -> String {
    let line =
        |label: &str, value| format!("\n{}{label}{}", "  ".repeat(depth), shown(value, depth + 1));
    match value {
        Value::String(script) if script.contains('\n') => {
            format!(" (a script of {} lines)", script.lines().count())
        }
        Value::Object(fields) if value.to_string().len() > 90 => fields
            .iter()
            .map(|(key, value)| line(&format!("{key}:"), value))
            .collect(),
        Value::Array(items) if value.to_string().len() > 90 => {
            items.iter().map(|item| line("-", item)).collect()
        }
        _ => format!(" {value}"),
    }
}
