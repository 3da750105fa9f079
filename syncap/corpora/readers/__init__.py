"""One file for each layout of annotations; `syncap.corpora.reading` lists them."""
