import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn.inputs.shape import shape_of
from cairn.recipe import catalogue
from cairn.trainers.tiny_model import parts_of, tiny_config, tiny_sizes

SPLITS = st.sampled_from([1, 2, 4])


@given(st.sampled_from(sorted(catalogue.models())), SPLITS, SPLITS, SPLITS)
def test_a_tiny_model_keeps_its_parts_and_splits_as_asked(name, heads, layers, experts):
    real = catalogue.models()[name]["config"]
    tiny = tiny_config(real, tiny_sizes(heads, layers, experts, 100))
    shape = shape_of(name, tiny | {"vocab_size": 288})  # the tokenizer decides that
    assert (tiny["model_type"], parts_of(tiny)) == (real["model_type"], parts_of(real))
    assert (shape.kv_heads % heads, shape.layers % layers, shape.experts % experts) == (0, 0, 0)
    assert shape.layer_parameters < 2_000_000
    assert ("vision_config" in tiny) == ("vision_config" in real)


@pytest.mark.parametrize("nested", [False, True])
def test_a_list_by_layer_keeps_each_kind_and_an_absent_size_stays_absent(nested):
    text = {
        "num_hidden_layers": 8,
        "layer_types": (["linear_attention"] * 3 + ["full_attention"]) * 2,
        "q_lora_rank": None,
    }
    real = {"model_type": "mine", **({"text_config": text | {"model_type": "mine_text"}} if nested else text)}
    tiny = tiny_config(real, tiny_sizes(1, 1, 1, 100))
    assert (tiny["model_type"], tiny["layer_types"]) == ("mine", ["linear_attention", "full_attention"])
    assert tiny["q_lora_rank"] is None
