include = ["missing.hcl", "/etc/steps.hcl", "none/*.hcl", "part.hcl"]
