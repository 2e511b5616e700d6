"""Running the real lm-evaluation-harness on our questions, with our own prompts."""

import json

from twentyq.engines.prompts import WORDINGS


def write_task(folder, name, questions, wording="default", protocol="likelihood"):
    """A local task whose documents have MMLU's fields. Returns its configuration."""
    words, by_letter = WORDINGS[wording], protocol == "letter"
    docs = [
        {
            "question": q.text,
            "choices": q.options,
            "answer": q.gold,
            "context": words.messages(q)[0]["content"] if by_letter else words.context(q),
            "endings": list(q.letters) if by_letter else q.options,
        }
        for q in questions
    ]
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(doc) + "\n" for doc in docs))
    task = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / f"{name}.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "context",
        "doc_to_choice": "endings",
        "doc_to_target": "answer",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }
    (folder / f"{name}.yaml").write_text(json.dumps(task))
    return task
