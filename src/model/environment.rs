//! Keys and base URLs, from the variables that each provider's own SDK reads.

use std::env;

use crate::provider::Api;

pub(super) struct Key {
    pub header: &'static str,
    pub secret: String,
}

/// The variables that may hold a key, each with the header that it goes in.
pub(super) fn key_variables(api: Api) -> &'static [(&'static str, &'static str)] {
    match api {
        Api::OpenAiChat | Api::OpenAiResponses => &[("OPENAI_API_KEY", "authorization")],
        Api::Anthropic => {
            &[("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_AUTH_TOKEN", "authorization")]
        }
        Api::BedrockConverse => &[("AWS_BEARER_TOKEN_BEDROCK", "authorization")],
        Api::Gemini => {
            &[("GOOGLE_API_KEY", "x-goog-api-key"), ("GEMINI_API_KEY", "x-goog-api-key")]
        }
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn key(api: Api) -> Option<Key> {
    key_variables(api)
        .iter()
        .find_map(|&(name, header)| Some(Key { header, secret: variable(name)? }))
}

pub(super) fn base_url(api: Api) -> Option<String> {
    variable(match api {
        Api::OpenAiChat | Api::OpenAiResponses => "OPENAI_BASE_URL",
        Api::Anthropic => "ANTHROPIC_BASE_URL",
        Api::BedrockConverse => "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        Api::Gemini => "GOOGLE_GEMINI_BASE_URL",
    })
}

pub(super) fn default_base_url(api: Api) -> String {
    match api {
        Api::OpenAiChat | Api::OpenAiResponses => "https://api.openai.com/v1".into(),
        Api::Anthropic => "https://api.anthropic.com".into(),
        Api::Gemini => "https://generativelanguage.googleapis.com".into(),
        Api::BedrockConverse => {
            let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
            let region = region.as_deref().unwrap_or("us-east-1");
            format!("https://bedrock-runtime.{region}.amazonaws.com")
        }
    }
}

pub(super) fn is_configured(api: Api) -> bool {
    key(api).is_some() || base_url(api).is_some()
}
