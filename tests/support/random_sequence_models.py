"""Random networks of the layers that sequence models add: attention, windows, masks, losses and decoders."""

from support.random_networks import Grower
from support.recurrent import layer


class SequenceGrower(Grower):
    def __init__(self, random):
        super().__init__(random)
        self.task = random.choice(["train", "train", "search"])
        self.extern_data["data"] = random.choice([self.extern_data["data"], {"dim": 6}])
        self.extern_data["classes"] = {"dim": 5, "sparse": True}

    def kinds(self):
        own = [self.self_attention, self.attention, self.frames, self.subnetwork, self.masked, self.loss, self.decoder]
        return [*own, self.cut, self.linear, self.pool, self.combine]

    def case(self):
        return {**super().case(), "task": self.task}

    def helper(self, kind, source, /, **options):
        name = f"{kind}{len(self.network)}"
        self.network[name] = layer(kind, source, **options)
        return name

    def size(self, usual):
        return self.random.choice([1, 3, 5]) if self.slips() else usual

    def self_attention(self, source, shape):
        sizes = {"num_heads": self.size(2), "total_key_dim": self.size(4), "n_out": self.size(6)}
        return {"class": "self_attention", **sizes, **self.maybe(attention_left_only=True)}

    def attention(self, source, shape):
        energy = self.helper("linear", source, n_out=self.random.choice([1, 1, 2]))
        weights = self.helper("softmax_over_spatial", energy, **self.maybe(axis=self.axis(shape)))
        base = self.random.choice([source, source, *self.shapes])
        return {"class": "generic_attention", "from": [], "weights": weights, "base": base}

    def frames(self, source, shape):
        options = self.maybe(padding="valid", stride=2, window_left=1, axis=self.axis(shape))
        return {"class": "window", "window_size": self.random.choice([1, 2, 3]), **options}

    def cut(self, source, shape):
        axis = self.axis(shape)
        return self.random.choice(
            [
                {"class": "slice", "axis": axis, **self.maybe(0.5, slice_start=1, slice_end=-1, slice_step=2)},
                {"class": "pad", "axes": axis, "padding": (1, self.random.choice([0, 2]))},
                {"class": self.random.choice(["prefix_in_time", "postfix_in_time"])},
            ]
        )

    def subnetwork(self, source, shape):
        inner = self.random.choice([self.linear, self.frames, self.self_attention, self.cut, self.reduce])
        last = self.random.choice(["inner", ["inner", "data"], ["inner", f"base:{source}"]])
        layers = {"inner": {"from": "data", **inner(source, shape)}, "output": layer("copy", last)}
        return {"class": "subnetwork", "subnetwork": layers}

    def masked(self, source, shape):
        level = self.helper("reduce", self.random.choice([source, source, *self.shapes]), mode="sum", axes="F")
        mask = level if self.slips() else self.helper("compare", level, kind="greater", value=0.0)
        unit = self.random.choice([self.linear, self.cell])(source, shape)
        return {"class": "masked_computation", "mask": mask, "unit": {"from": "data", **unit}}

    def loss(self, source, shape):
        if self.random.random() < 0.3:
            target = self.random.choice(list(self.shapes))
            return {"class": "linear", "n_out": self.size(6), "loss": "mse", "target": f"layer:{target}"}
        loss = self.random.choice(["ce", "ctc"])
        return {
            "class": "softmax",
            "loss": loss,
            "target": "classes",
            **self.maybe(n_out=self.size(5 + (loss == "ctc"))),
        }

    def decoder(self, source, shape):
        keys = self.helper("linear", source, n_out=4)
        unit = {
            "embed": layer("linear", "output", n_out=3),
            "state": layer(
                "rnn_cell", ["prev:embed", "prev:context"][: self.random.randint(1, 2)], unit="gru", n_out=4
            ),
            "query": layer("linear", "state", n_out=self.size(4)),
            "joint": layer("combine", [f"base:{keys}", "query"], kind="add"),
            "energy": layer("linear", "joint", n_out=1),
            "weights": layer("softmax_over_spatial", "energy"),
            "context": layer("generic_attention", None, weights="weights", base=f"base:{source}"),
            "prob": layer("softmax", ["state", "context"], target="classes", loss="ce"),
            "output": layer("choice", "prob", target="classes", beam_size=3, initial_output=0),
            "end": layer("compare", "output", value=0),
        }
        if self.slips():
            del unit["output"]["initial_output"]
        options = self.maybe(0.2, optimize_move_layers_out=False)
        return {"class": "rec", "from": [], "unit": unit, "target": "classes", "max_seq_len": 7, **options}
