// Marks this folder as the module "Game".
