"""One file for each layout of annotations; `syncap.corpora.layouts` lists them."""
