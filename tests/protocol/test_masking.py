import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.masking import MASK, masker

PANEL = [
    "openai/m1",
    "model",
    "openai/test",
    "step-1",
    "ollama_chat/acme-7b:q4",
    "openai/my-model",
    "openai/o3",
]
mask = masker(PANEL, "Plan an office move.")

HIDDEN = {
    "As Claude, made by Anthropic, I would call.": "As X, made by X, I would call.",
    "Claude 3.5 Sonnet and claude-opus-4-1 agree.": "X and X agree.",
    "Ask Claude 3 times.": "Ask X 3 times.",
    "GPT-4o, gpt-5.1-mini, GPT 4.1, ChatGPT and o4-mini.": "X, X, X, X and X.",
    "OpenAI's view, and Google's Gemini 2.5 Pro.": "X's view, and X's X.",
    "Llama 3.1, Qwen2.5-72B, DeepSeek-R1, phi-4.": "X, X, X, X.",
    "I am Gemma, a language model trained by Google.": "I am X, a language model trained by X.",
    "As Llama, I was created by Meta.": "As X, I was created by X.",
    "By acme-7b, ACME-7B:q4, my-model and openai/m1.": "By X, X, X and X.",
    "I'm m1. As Acme, I pack.": "I'm X. As X, I pack.",
}
ORDINARY = [
    "Share it in Google Docs, Microsoft Teams and Amazon S3.",
    "Run a meta-analysis of each P1 incident.",
    "Test the model on an M1 Mac or the m1 motorway, as in step-1.",
    "I am test lead, and as model owner I sign.",
    "Feed the llama, grok the code, and see that the parts cohere.",
    "Use a GPT partition table, protect PHI, measure O3 and write a haiku.",
    "Ask Claude Monet, Jean-Claude and Gemma about the anthropic principle.",
    "Kubernetes was created by Google. Vendors such as Google, a big one, sell it.",
]


@pytest.mark.parametrize(("text", "expected"), HIDDEN.items())
def test_names_are_hidden(text, expected):
    assert mask(text).replace(MASK, "X") == expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_uses_are_left_alone(text):
    assert mask(text) == text


def test_a_name_that_the_task_uses_stays():
    hide = masker(["anthropic/claude-sonnet-4-5", "acme-7b"], "Move us from GPT-4 and acme-7b to claude.")
    kept = "Try Claude Opus against GPT-4o and acme-7b"
    assert hide(f"{kept}, not Gemini or claude-sonnet-4-5.") == f"{kept}, not {MASK} or {MASK}."


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from([*HIDDEN, *ORDINARY]), max_size=4))
def test_a_sentence_is_masked_the_same_among_others_and_twice(sentences):
    masked = mask(" ".join(sentences))
    assert masked == " ".join(map(mask, sentences)) == mask(masked)


@pytest.mark.parametrize("model", ["", "/", "openai/", "a(b[c+*", "local//models/x.gguf"])
def test_any_model_name_is_taken_literally(model):
    assert masker([model], "")("Pack and / or label a box.") == "Pack and / or label a box."
