"""From a table or named arrays to a `Dataset`: the rules of docs/data.md, and the questions that they ask."""
