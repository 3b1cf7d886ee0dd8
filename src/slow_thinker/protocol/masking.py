"""Dropping a model's statement of who it is. Any other mention of a vendor or a person is part of the plan."""

import re
from collections.abc import Callable, Sequence
from functools import cache

_NAMES = (
    "claude|chatgpt|gpt|gemini|gemma|llama|mistral|mixtral|grok|deepseek|qwen|kimi|glm|chatglm|phi|smollm"
    "|nemotron|copilot|anthropic|openai|google|deepmind|meta|microsoft|amazon|alibaba|xai|moonshot|zhipu"
    "|cohere|nvidia|ibm|hugging face|通义千问|通义|千问|文心一言|豆包|深度求索|阿里巴巴|阿里云|智谱|月之暗面|百度|谷歌"
)
# A statement holds nothing but names and these words, so "I am Claude's manager" is not one.
_WORDS = (
    r"[rvk]?[0-9][0-9a-z]*+(?:\.[0-9]++)*+|sonnet|opus|haiku|pro|flash|mini|nano|turbo|instruct|oss|cloud"
    "|an?|the|your|s|ai|llm|large|language|model|assistant|chatbot|artificial|intelligence|helpful|by|from"
    "|made|built|created|developed|trained|designed|written|drafted|generated|called|named|known as"
    "|une?|le|l|d|ia|grand|modèle|de|langage|artificielle|(?:créé|développé|conçu|entraîné)e?|par"
    "|eine?|der|das|ki|großes|sprachmodell|modell|assistent|von|(?:entwickelt|erstellt|trainiert)(?:e[rs]?)?"
    "|una|uma?|el|o|modell?o|lenguaje|linguagem|linguistico|ass?istente|intelig[eê]ncia|por|pel[ao]|da|di"
    "|(?:cread|desarrollad|entrenad|criad|desenvolvid|treinad|creat|sviluppat|addestrat)[oa]"
    "|ии|большая|языковая|модель|ассистент|помощник|от|компани(?:ей|и)|(?:создан|разработан|обучен)(?:ный|ная|\u0430)?"
    "|हूँ|हूं"
)
_UNSPACED_WORDS = (
    "一[个個款名]|由|[来來]自|公司|的|[开開研][发發発]|[训訓][练練]|[创創][建造]|推出|打造|人工智能|智能|助手|助理"
    "|大型|超大规模|大|[语語]言|模型|によって|により|が|の|された|した|作成|大規模|言語|モデル|アシスタント|です|と申します"
    "|에서|이|가|의|만든|개발한|어시스턴트|언어|모델|입니다"
)
_I_AM = (
    r"(?<!\w)(?:I am|I['\u2019]m|I was|my name is|this (?:plan|proposal) was(?= \w+ by)"
    r"|je suis|je m['\u2019]appelle|ich bin|ich heiße|ich wurde|(?:yo )?soy|me llamo|(?:eu )?sou|(?:io )?sono"
    r"|ik ben|я(?: [—\u2013-])?|меня зовут|मैं|أنا|저는|나는)(?= )|我是|我叫|私は"
)
# "As Claude" is a statement only if the speaker goes on in the first person.
_AS = {
    "(?:speaking )?as": r"(?:I|my)\b",
    "en tant qu(?:e|(?=['\u2019]))": r"(?:je\b|j['\u2019])",
    "als": r"[a-zäöüß]+ i(?:ch|k)\b",
    "com[oe]": r"(?<=, )(?-i:[a-z]+(?:o|ía|ria|rei))\b",
    "как|будучи": r"я\b",
    "[作身][为為]": "我",
}
# "Reviewed by Claude" may be a colleague, so a signature counts only with a panel model's exact id.
_SIGNED = r"(?<!\w)(?<!\w )(?:written|drafted|generated|prepared|reviewed) by "
_WORD_END = r"(?![a-zà-ÿ\u0430-\u044f])"
_COMMA = ",\uff0c、"
_CLAUSE_END = (
    rf"\)?(?: ?(?:[{_COMMA}.;:!。\uff1b\uff1a\uff01।—\u2013](?!\.?[0-9a-z])|- |(?m:$))| and(?= I\b))[ \t]*"
)
_LONGEST_ROLE_CHARS = 30  # A persona as short as "security lead" may also be a step's owner.
_QUOTATION = r'"[^"\n]{0,300}"|“[^“”\n]{0,300}”|«[^«»\n]{0,300}»|「[^「」\n]{0,300}」|`[^`\n]{0,300}`'


def masker(models: Sequence[str], task_text: str, personas: Sequence[str] = ()) -> Callable[[str], str]:
    """A function that drops such statements, unless they are quoted or the task itself uses their names."""
    own = {part for model in models for part in re.findall(r"(?:^|/)([a-z][a-z0-9]+)", model.lower())}
    name = re.compile(rf"(?<![a-z])(?:{'|'.join([_NAMES, *sorted(own)])})(?![a-z])", re.IGNORECASE)
    in_task = cache(lambda: set(name.findall(task_text.lower())))  # Slow on attachments, and seldom needed.
    ids = {
        each
        for model in models
        for each in (model, model.rpartition("/")[2])
        if re.search(r"\w[-/0-9]", each)
    }
    exact_id = "|".join(map(re.escape, sorted(ids, reverse=True))) or "(?!)"
    word = rf"(?>{exact_id}|{name.pattern}|(?:{_WORDS}){_WORD_END}|{_UNSPACED_WORDS})"
    who = rf"(?:[ {_COMMA}'\u2019()*-]{{0,4}}+{word}){{1,24}}\**"
    forms = [rf"(?:{_I_AM}){who}{_CLAUSE_END}", rf"(?<=\bI),{who},", rf"{_SIGNED}(?:{exact_id}){_CLAUSE_END}"]
    forms += [rf"(?<!\w)(?<!\w )(?:{start}){who}\)?[{_COMMA}]? ?(?={rest})" for start, rest in _AS.items()]
    statement = re.compile(rf"{_QUOTATION}|(?P<statement>{'|'.join(forms)})", re.IGNORECASE)

    def drop(match: re.Match[str]) -> str:
        names = set(name.findall((match["statement"] or "").lower()))
        return "" if names and names - in_task() else match[0]

    clues = [*_NAMES.split("|"), *own]

    sentences = [each for each in personas if len(each) > _LONGEST_ROLE_CHARS and each not in task_text]

    def mask(text: str) -> str:
        for persona in sentences:
            text = text.replace(persona, "")
        # Nearly all text holds no name, and this finds that out many times faster than the pattern does.
        lowered = text.lower()
        return statement.sub(drop, text) if any(clue in lowered for clue in clues) else text

    return mask
