"""Any gate, loss or time: each gene's level is worked out, over columns of conditions."""
