"""The classic protocol as a LangGraph graph with SQLite checkpoints. Usage: graph.py API_BASE RUNS"""

import asyncio
import json
import operator
from typing import Annotated, Any, TypedDict

import classic
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

CHATS = {
    model: ChatOpenAI(model=model, base_url=classic.API_BASE, api_key="none") for model in classic.MODELS
}
SLOTS = len(CHATS)


class State(TypedDict):
    case: int
    answers: Annotated[list[Any], operator.add]


async def ask(call: dict[str, Any]) -> dict[str, Any]:
    reply = await CHATS[call["model"]].ainvoke(call["text"], extra_body={"response_format": call["format"]})
    return {"answers": [json.loads(reply.content)]}


def next_stage(state: State) -> list[Send] | str:
    stage = len(state["answers"]) // SLOTS
    if stage > classic.ROUNDS + 1:
        return END
    voting = stage > classic.ROUNDS
    text = classic.prompt(
        state["case"], state["answers"][-SLOTS:], "Choose." if voting else "Write a better plan."
    )
    wanted = classic.VOTE if voting else classic.PROPOSAL
    return [Send("ask", {"model": model, "text": text, "format": wanted}) for model in CHATS]


async def main() -> None:
    builder = StateGraph(State).add_node("ask", ask).add_node("gather", lambda state: {})
    builder.add_edge(START, "gather").add_edge("ask", "gather").add_conditional_edges("gather", next_stage)
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        ends = await asyncio.gather(
            *(
                graph.ainvoke({"case": n, "answers": []}, {"configurable": {"thread_id": n}})
                for n in range(classic.RUNS)
            )
        )
    print(len([classic.winner(end["answers"][-2 * SLOTS : -SLOTS], end["answers"][-SLOTS:]) for end in ends]))


asyncio.run(main())
