include = ["split.hcl"]
