"""Fills Mem0 and searches it, with a real embedding model. This runs in a process of its own.

python vector_recall.py fill ADDRESS      prints how many entities Mem0 made
python vector_recall.py search ADDRESS    prints each question's top five, as JSON

The memories and the questions were written by a language model.
"""

import json
import os
import random
import sys
from functools import cache
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from tests.support.embedder import StubEmbedder
from tests.support.programs import open_mem0, without_downloads

MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384
USERS = 30
# Every user has each of these memories, with other names in it. Each has a question in other words.
MEMORIES = {
    "Is allergic to peanuts and carries two injectors": "which food could make them ill",
    "Moved to {city} in the spring for a new job": "where do they live now",
    "Their sister {name} is expecting twins": "is anyone in the family pregnant",
    "Takes the early ferry to work on {day}": "how do they commute",
    "Has a greyhound called {name} who hates the rain": "tell me about their pet",
    "Is saving for a deposit on a flat in {city}": "are they planning to buy a home",
    "Drinks only decaffeinated coffee after noon": "what hot beverage should I offer",
    "Plays the cello in a quartet with {name}": "are they a musician",
    "Broke a wrist while skiing near {city}": "have they had any injuries",
    "Is learning Japanese with a tutor every {day}": "which foreign language are they studying",
    "Does not eat meat, but does eat fish": "what are their dietary restrictions",
    "Reports to {name}, who runs the billing team": "who is their boss",
    "Keeps three hives of bees on the roof": "do they produce honey",
    "Wants answers to be short, with no emoji": "how should I format my replies",
    "Ran the {city} marathon in under four hours": "are they good at endurance sport",
    "Their passport expires next February": "do any travel documents need renewing",
    "Writes most of their code in Rust, on Linux": "which programming tools do they use",
    "Is afraid of flying and prefers night trains": "should I book them a plane ticket",
    "Married {name} at the town hall in {city}": "who is their spouse",
    "Takes tablets for high blood pressure each morning": "are they on any medication",
    "Volunteers at the food bank on {day}": "do they do any charity work",
    "Drives an old diesel van that failed its inspection": "what vehicle do they own",
    "Studied marine biology at the university in {city}": "what degree do they have",
    "Cannot take meetings on {day} because of the school run": "when are they unavailable",
    "Is reading every detective novel that {name} lends them": "which books do they enjoy",
    "Grows tomatoes and beans on an allotment": "are they into gardening",
    "Owes {name} two hundred euros for the concert tickets": "do they have any debts",
    "Sleeps badly and often wakes at four": "do they suffer from insomnia",
    "Supports the football club of {city}": "which soccer team do they follow",
    "Is colour-blind, and cannot tell red from green": "what should I avoid in a chart for them",
}
SLOTS = {
    "city": ["Porto", "Leeds", "Graz", "Turin", "Ghent", "Bergen", "Lyon"],
    "name": ["Rui", "Amal", "Noor", "Tomo", "Greta", "Ines", "Pavel"],
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"],
}


def fill(memory) -> None:
    chance = random.Random(1)
    for template in MEMORIES:
        for user in map(str, range(USERS)):
            text = template.format(**{slot: chance.choice(some) for slot, some in SLOTS.items()})
            [added] = memory.add(text, user_id=user, infer=False)["results"]
            # Mem0 takes this step when a language model has chosen the memory. It needs spaCy.
            memory._link_entities_for_memory(added["id"], text, {"user_id": user})
    print(memory.vector_store.client.count(memory.entity_store.collection_name).count)


def search(memory) -> None:
    answers = (
        memory.search(question, filters={"user_id": str(number % USERS)}, top_k=5)["results"]
        for number, question in enumerate(MEMORIES.values())
    )
    print(json.dumps([[each["id"] for each in found] for found in answers]))


def main(step: str, address: str) -> None:
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=DIMENSIONS
    )
    model = TextEmbedding(MODEL, cache_dir="models", threads=1)
    os.environ |= without_downloads(Path("keywords").resolve())

    @cache
    def embed(text: str, *_: object) -> list[float]:
        return next(iter(model.embed([text]))).tolist()

    with (
        StubEmbedder(embed=embed, remembers=False) as endpoint,
        open_mem0(address, endpoint.url, MODEL, DIMENSIONS) as memory,
    ):
        {"fill": fill, "search": search}[step](memory)


if __name__ == "__main__":
    main(*sys.argv[1:])
