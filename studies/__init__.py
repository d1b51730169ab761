"""The paper's analyses, over the files that the stages write. They need the `studies` extra."""
