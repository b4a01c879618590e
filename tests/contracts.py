"""A kind of import contract that import-linter lacks. pyproject.toml has the contracts."""

from importlinter import Contract, ContractCheck, fields, output


class PrivateModules(Contract):
    """No package imports a module inside another, but for the `shared` ones."""

    shared = fields.SetField(subfield=fields.ModuleExpressionField())

    def check(self, graph, verbose):
        private = {name for name in graph.find_descendants("finmine") if name.count(".") > 1}
        for pattern in self.shared:
            private -= graph.find_matching_modules(pattern.expression)
        intrusions = sorted(
            f"{importer} -> {module}"
            for module in private
            for importer in graph.find_modules_that_directly_import(module)
            if importer.split(".")[:2] != module.split(".")[:2]
        )
        return ContractCheck(kept=not intrusions, metadata={"intrusions": intrusions})

    def render_broken_contract(self, check):
        for intrusion in check.metadata["intrusions"]:
            output.print_error(intrusion)
