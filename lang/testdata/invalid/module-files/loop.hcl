module "again" { source = "./loop.hcl" }
