"""Random small networks, valid and not.

Each layer is drawn to suit the shape that netlint gives its source, with a chance of a slip, so that networks get deep
enough to be interesting. Most layers with an error are drawn again, and the first that stays ends the network.
The verdict is always RETURNN's.
"""

from support.oracle import FIRST_WITH_TAGS, Code, config_text, lint

from netlint.model.release import Release

HEADER = 'time, width, mid = SpatialDim("time"), FeatureDim("width", 6), SpatialDim("mid", 4)'
BEHAVIOR_VERSIONS = [0, 0, 0, 1, 3, 4, 5, 6, 7, 8, 10, 11, 12, 14, 16, 18, 22, 38]
INPUTS = [
    {"dim": 6},
    {"dim": 12},
    {"dim": 6, "batch_dim_axis": 1, "time_dim_axis": 0},
    {"shape": (None, 4, 6)},
    {"shape": (None, 6, 1)},
    {"shape": (None, 6, 6)},
    {"shape": (6, None), "feature_dim_axis": 1},
    {"shape": (2, None, 6), "feature_dim_axis": 1, "time_dim_axis": 2},
    {"shape": (None, None, 4)},
    {"shape": (8, 6)},
    {"dim_tags": Code("[batch_dim, time, width]")},
    {"dim_tags": Code("[time, batch_dim, mid, width]")},
]
ANY_AXIS = ["T", "F", "B", "spatial", "static", "dyn", "except_batch", "except_time", "spatial:0", "static:-1", -1, 1]
SLIP = 0.08
KEEP_FAULT = 0.3


class Grower:
    task = "train"

    def __init__(self, random, release=None):
        self.random, self.release = random, release
        self.has_tags = release is None or Release.parse(release) >= FIRST_WITH_TAGS
        self.extern_data = {"data": random.choice([x for x in INPUTS if self.has_tags or "dim_tags" not in x])}
        self.settings = {"header": HEADER} if self.has_tags else {}
        self.settings["behavior_version"] = random.choice(BEHAVIOR_VERSIONS)
        self.network, self.shapes = {}, {}

    def grow(self):
        """The arguments for `oracle.agree`."""
        self.add("x", {"class": "copy", "from": "data"})
        kinds = self.kinds()
        for index in range(self.random.randint(1, 5)):
            names = list(self.shapes)
            source = self.random.choice([names[-1], names[-1], self.random.choice(names)])
            kind, sound = self.random.choice(kinds), dict(self.network)
            while not self.add(f"l{index}", {"from": source, **kind(source, self.shapes[source])}):
                if self.random.random() < KEEP_FAULT:
                    return self.case()
                self.network, self.shapes = dict(sound), {name: self.shapes[name] for name in names}
                kind = self.random.choice([kind, self.random.choice(kinds)])
        return self.case()

    def kinds(self):
        kinds = [self.conv, self.pool, self.split_dims, self.split, self.merge, self.reduce]
        return [*kinds, self.combine, self.dot, self.linear, self.cell, self.loop]

    def case(self):
        return {"network": self.network, "extern_data": self.extern_data, **self.settings}

    def add(self, name, layer):
        self.network[name] = {**layer, "is_output_layer": True}
        result = lint(config_text(self.network, self.extern_data, **self.settings), self.task, release=self.release)
        self.shapes[name] = result.layers[name].output if name in result.layers else None
        return self.shapes[name] is not None and not any(found.severity == "error" for found in result.findings)

    def slips(self):
        return self.random.random() > 1 - SLIP

    def maybe(self, chance=0.3, **options):
        return {key: value for key, value in options.items() if self.random.random() > 1 - chance}

    def name_of(self, shape, axis):
        names = {shape.batch_axis: ["B"], shape.time_axis: ["T"], shape.feature_axis: ["F"]}.get(axis, [])
        if not self.has_tags:
            return self.random.choice(names or [axis])
        size = shape.sizes[axis]
        names += [f"dim:{size}"] if size and shape.sizes.count(size) == 1 else []
        names += [Code(shape.names[axis])] if shape.names[axis] in ("time", "width", "mid") else []
        return self.random.choice(names or [f"stag:{shape.names[axis]}", axis])

    def axis(self, shape):
        axes = [axis for axis in range(len(shape.sizes)) if axis != shape.batch_axis]
        if not axes or self.slips() or self.slips():
            return self.random.choice(ANY_AXIS)
        return self.name_of(shape, self.random.choice(axes))

    def window(self, shape):
        axes = [axis for axis in range(len(shape.sizes)) if axis not in (shape.batch_axis, shape.feature_axis)]
        count = self.random.randint(1, 3) if self.slips() or not axes else len(axes)
        options = {"padding": self.random.choice(["same", "valid"])}
        options |= self.maybe(strides=self.random.choice([2, tuple(self.random.randint(1, 3) for _ in range(count))]))
        options |= self.maybe(0.1, dilation_rate=2)
        options |= self.maybe(
            0.6 if self.has_tags else 0.03, in_spatial_dims=[self.name_of(shape, axis) for axis in axes]
        )
        return tuple(self.random.choice([1, 2, 3, 3, 5]) for _ in range(count)), options

    def conv(self, source, shape):
        size, options = self.window(shape)
        options |= self.maybe(with_bias=self.random.random() > 0.5) | self.maybe(0.1, groups=2, batch_norm=True)
        return {"class": "conv", "filter_size": size, "n_out": self.random.choice([1, 4, 6]), **options}

    def pool(self, source, shape):
        size, options = self.window(shape)
        return {"class": "pool", "mode": self.random.choice(["max", "avg"]), "pool_size": size, **options}

    def split_dims(self, source, shape):
        dims = self.random.choice([(-1, 1), (1, -1), (-1, 2), (2, -1), (2, 3), (-1, 3), (2, -1, 1)])
        return {"class": "split_dims", "axis": self.axis(shape), "dims": dims}

    def split(self, source, shape):
        parts = self.random.choice([{"num_splits": 2}, {"size_splits": (2, 4)}, {"num_splits": 3}])
        name = f"split{len(self.network)}"
        self.network[name] = {"class": "split", "from": source, **parts, **self.maybe(0.6, axis=self.axis(shape))}
        return {"class": "copy", "from": f"{name}/{self.random.choice([0, 1, 1, 2])}"}

    def merge(self, source, shape):
        axes = self.random.choice([[self.axis(shape), self.axis(shape)], "static", "except_time", ["B", "T"]])
        return {"class": "merge_dims", "axes": axes, **self.maybe(keep_order=self.random.random() > 0.2)}

    def reduce(self, source, shape):
        axes = self.random.choice([self.axis(shape), [self.axis(shape), self.axis(shape)]])
        mode = self.random.choice(["max", "sum", "mean", "argmax"])
        return {"class": "reduce", "mode": mode, "axes": axes, **self.maybe(keep_dims=True)}

    def combine(self, source, shape):
        sources = [source, self.random.choice(list(self.shapes))]
        self.random.shuffle(sources)
        kinds = [{"class": "combine", "kind": "add"}, {"class": "combine", "kind": "mul"}, {"class": "copy"}]
        return {**self.random.choice(kinds), "from": sources}

    def dot(self, source, shape):
        other = self.random.choice(list(self.shapes))
        first, second = self.axis(shape), self.axis(self.shapes[other])
        options = self.random.choice([{"reduce": first}, {"red1": first, "red2": self.random.choice([first, second])}])
        if not self.has_tags and "reduce" in options and not self.slips():
            options = {"red1": first, "red2": first}
        if self.random.random() > 0.5:
            options["var1"] = self.random.choice([None, "auto", self.axis(shape)])
            options["var2"] = self.random.choice([None, "auto", self.axis(self.shapes[other])])
        return {"class": "dot", "from": [source, other], **options}

    def linear(self, source, shape):
        return {"class": "linear", "n_out": self.random.choice([1, 4, 6])}

    def cell(self, source, shape):
        unit = self.random.choice(["standardlstm", "gru"])
        return {"class": "rec", "unit": unit, "n_out": self.random.choice([4, 6]), **self.maybe(direction=-1)}

    def loop(self, source, shape):
        names, unit = ["a", "b", "output"][self.random.randint(0, 2) :], {}
        for name in names:
            now = ["data:source", *unit, *([f"base:{source}", name] if self.slips() else [])]
            sources = [self.random.choice(now[-2:]), self.random.choice([*now, *(f"prev:{x}" for x in names)])]
            kinds = [{"class": "linear", "n_out": self.random.choice([4, 6])}] * 3
            kinds += [{"class": "combine", "kind": "add"}, {"class": "rnn_cell", "unit": "gru", "n_out": 6}]
            unit[name] = {**self.random.choice(kinds), "from": sources[: self.random.randint(1, 2)]}
        return {"class": "rec", "unit": unit, **self.maybe(0.15, optimize_move_layers_out=False)}
