"""STREAM and QuEST: questions about an agent's past, answered by generated programs. They need the `eqa` extra."""
