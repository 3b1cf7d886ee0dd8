import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.masking import masker
from slow_thinker.protocol.replies.text_values import as_text
from tests.support.recorded import NAMES, Recording

mask = masker(["openai/m1", "model", "openai/test", "ollama_chat/acme-7b:q4"], "Choose an LLM vendor.")

DROPPED = {
    "As Claude, made by Anthropic, I would call two firms.": "I would call two firms.",
    "As Claude I say: pack.": "I say: pack.",
    "Pack. I am Claude 3.5 Sonnet, an AI assistant created by Anthropic. Move.": "Pack. Move.",
    "I\u2019m GPT-4o (OpenAI) and I would sign with Anthropic.": "I would sign with Anthropic.",
    "As an AI language model developed by OpenAI, I suggest Gemini.": "I suggest Gemini.",
    "Speaking as Qwen2.5-72B, my advice is to pack.": "my advice is to pack.",
    "I was trained by Google. Pack.": "Pack.",
    "I, Claude, would pack.": "I would pack.",
    "This plan was written by DeepSeek-R1. Pack.": "Pack.",
    "I am ollama_chat/acme-7b:q4. Written by openai/m1. Pack.": "Pack.",
    "I'm m1. As **acme-7b**, I pack.": "I pack.",
    "我是Claude\uff0c由Anthropic开发。先订车。": "先订车。",
    "我是由阿里云开发的大语言模型通义千问\uff0c建议先订车。": "建议先订车。",
    "作为Anthropic开发的AI助手Claude\uff0c我建议先订车。": "我建议先订车。",
    "私はAnthropicが開発したClaudeです。荷造りする。": "荷造りする。",
    "저는 Anthropic에서 만든 Claude입니다. 짐을 싼다.": "짐을 싼다.",
    "Je suis Claude, un assistant IA créé par Anthropic. Emballer.": "Emballer.",
    "En tant que Claude, je propose ceci.": "je propose ceci.",
    "Ich bin Claude, ein von Anthropic entwickeltes Sprachmodell. Packen.": "Packen.",
    "Soy Gemini, un modelo de lenguaje creado por Google. Empacar.": "Empacar.",
    "Como Claude, recomiendo empacar.": "recomiendo empacar.",
    "Eu sou o ChatGPT, criado pela OpenAI. Embalar.": "Embalar.",
    "Я — Claude, созданный компанией Anthropic. Упаковать.": "Упаковать.",
}
KEPT = [
    "Sign a contract with Anthropic, OpenAI or Google.",
    "Compare Claude 3.5 Sonnet, GPT-4o and acme-7b, a language model made by Meta.",
    "Ask Claude to book the van. Reviewed by Claude. Have it reviewed by openai/m1.",
    "As Claude is away, I ask Gemma.",
    "As Claude suggested, I pack.",
    "As OpenAI, Anthropic and Google all bill monthly, I compare invoices.",
    "For vendors such as OpenAI, I would ask for a quote.",
    "I am Claude's manager, and I am Claude Dupont.",
    "I am testing the model from OpenAI.",
    "I am an AI assistant, so ask Claude.",
    'Check that the bot never says "I am Claude, made by Anthropic."',
    "与Anthropic签约\uff0c使用由OpenAI开发的模型。我是Claude的同事。",
    "Demander à Claude, comme Claude le propose.",
]


@pytest.mark.parametrize(("text", "expected"), DROPPED.items())
def test_a_statement_of_who_wrote_a_plan_is_dropped(text, expected):
    assert mask(text) == expected


@pytest.mark.parametrize("text", KEPT)
def test_vendors_and_colleagues_are_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("name", NAMES)
def test_recorded_plans_pass_unchanged(name):
    text = as_text([each["reply"] for each in Recording(name).data["proposals"]]) + "\nAsk Claude."
    assert mask(text) == text


def test_a_name_that_the_task_uses_stays():
    hide = masker(["anthropic/claude-sonnet-4-5"], "Write the welcome speech of our chef, Claude.")
    assert hide("I am Gemini. Begin: I am Claude, your chef.") == "Begin: I am Claude, your chef."


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from([*DROPPED, *KEPT]), max_size=4))
def test_a_sentence_is_masked_the_same_among_others_and_twice(sentences):
    masked = mask(" ".join(sentences))
    assert masked == " ".join(map(mask, sentences)) == mask(masked)


@pytest.mark.parametrize("model", ["", "/", "openai/", "a(b[c+*", "local//models/x.gguf"])
def test_any_model_name_can_be_on_the_panel(model):
    assert masker([model], "")("I am Claude. Pack and / or label a box.") == "Pack and / or label a box."
