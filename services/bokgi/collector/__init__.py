"""Files into the lake. The collector is the lake's only writer."""
