"""Every inference gate and CPU workload must fail when its code is subtly wrong.

The first two tests plant bugs of the system that this family is modelled on.
"""

import pytest

from gates.inference import test_simd

from ..planting import SOUND, Fault, checked, faults, judge

LOGITS, REPLAY = "logits == reference.near_logits(", "len(differing) <="
REFERENCES, SHARED_WRITE = "pages.references.tolist() ==", "held[..., : len(own)] =="
CLOSED_FORM, NEAREST = "getattr(reference, kind)(q, k, v)", "np.abs(rotated - chosen) =="
FIRST_TOKENS = "np.round(700 * p)"
#: Hypothesis's examples change with the modules that are loaded, and so may the first of a gate's checks to fail.
BEST_PREFIXES = ("len(tree) == min(budget", "banned or impossible", "np.array(scores) == near_scores(")

GREEDY_DRAFT = ("return sample(q, draw)", "return int(np.argmax(q))")
PARTIAL_PAGE_DROPPED = {
    "by_a_fork": ("for entry in range(pages_in(length)):", "for entry in range(length // PAGE):"),
    "by_a_rollback": ("range(pages_in(length), pages_in(", "range(length // PAGE, pages_in("),
}
PAIRS_UPDATED_FIRST = ("earlier += k[i] * pairs[j, i]", "earlier += k[i] * (pairs[j, i] + q[i] * value)")


def cases(by, **by_name):
    """Each is a file, its edit, and the arguments. Where several share a file and arguments, one sound run serves."""
    sound = {(file, *arguments): name for name, (file, _, *arguments) in by_name.items()}
    return pytest.mark.parametrize(
        ("file", "edit", "arguments"),
        [
            *(pytest.param(file, SOUND, rest, id=f"sound_beside_{name}") for (file, *rest), name in sound.items()),
            *(pytest.param(file, checked(edit, by), rest, id=name) for name, (file, edit, *rest) in by_name.items()),
        ],
    )


@faults(the_test_applied_to_a_greedy_path=GREEDY_DRAFT)
def test_the_biased_sampler(family, edit):
    gates = family("test_decoding_gates", "leviathan", edit)
    judge(edit, gates.test_leviathan_gives_exactly_the_targets_distribution, by=FIRST_TOKENS)
    judge(edit, gates.test_leviathans_accept_length_is_the_geometric_sum, by="lengths.mean() ==")
    gates.DRAFTS = ["coarse"]
    judge(
        edit, lambda: gates.test_a_decoders_tokens_have_the_targets_distribution("leviathan"), by="odds_of_coming_from("
    )


@faults(
    by=REFERENCES,
    **{
        f"partial_page_dropped_{name}": Fault(*edit, by=(REFERENCES, LOGITS))
        for name, edit in PARTIAL_PAGE_DROPPED.items()
    },
    no_copy_on_write=Fault("if slot == 0 or pages.references[old] > 1:", "if slot == 0:", by=(SHARED_WRITE, LOGITS)),
    a_page_leaks=("pages.references[old] -= 1", "pass"),
)
def test_the_paged_cache(family, edit):
    gates = family("test_model_gates", "paged", edit)
    judge(edit, lambda: gates.test_a_fork_and_a_rollback_at_the_edge_of_a_page(17))
    if edit != SOUND:
        judge(edit, gates.test_paged_equals_flat)


@faults(by=CLOSED_FORM, pairs_updated_before_the_overlap=PAIRS_UPDATED_FIRST)
def test_hlas_order_of_updates(family, edit):
    gates = family("test_model_gates", "hla", edit)
    judge(edit, lambda: gates.test_linear_attention_equals_its_closed_form(kind="hla"))


MODEL, DECODING, COMPRESSION = "test_model_gates", "test_decoding_gates", "test_compression_gates"
CAUGHT_BY = {
    "a_kernel_equals": 'arguments["y"] ==',
    "cached_steps": LOGITS,
    "raven": "cache[..., chosen] ==",
    "linear_attention": CLOSED_FORM,
    "dflash": "block == near(single",
    "ddtree_equals": BEST_PREFIXES,
    "a_screen_of_ones": "np.ones_like(screen)",
    "a_seeded_tree": "[: len(greedy)] == greedy",
    "leviathan_gives": FIRST_TOKENS,
    "leviathans_accept": "== {LOOKAHEAD + 1}",
    "rolling_back": "_no_rollback",
    "the_best_tokens": ("count == min(length", "quality.best_tokens("),
    "fewer_blocks": "quality.best_blocks(",
    "turboquants": "near(DISTORTIONS[",
    "codes_of_any": NEAREST,
    "spectral_bits": "filled.sum()",
    "water_filling": "4.0**-bits @ eigenvalues ==",
    "spectralquant_beats": "ours < 0.9 * theirs",
}


# Their sound runs are the gates themselves.
@pytest.mark.parametrize(
    ("tests", "gate", "arguments", "file", "edit"),
    [
        (MODEL, "a_kernel_equals", ["matvec"], "kernels", ("range(0, last + 1, 4)", "range(0, last - 2, 4)")),
        (MODEL, "cached_steps", ["draft", 472], "model", ("attend(model, position + 1)", "attend(model, 16)")),
        (
            MODEL,
            "cached_steps",
            ["draft", 472],
            "drafting",
            Fault("1 / TEMPERATURE", "TEMPERATURE", by="reference.near_chances("),
        ),
        (MODEL, "raven", [], "raven", ("kept = np.exp(-rates[slot])", "kept = 1 - rates[slot]")),
        (MODEL, "raven", [], "raven", Fault("rates[slot] == 0 and", "rates[slot] >= 0 and", by="sorted(chosen) ==")),
        (MODEL, "linear_attention", ["ahla"], "hla", ("k[i] * once", "q[i] * once")),
        (DECODING, "dflash", [], "drafting", ("    wipe(cache)\n", "")),
        (DECODING, "ddtree_equals", ["plain"], "ddtree", ("range(node - 1):", "range(1, node - 1):")),
        (DECODING, "ddtree_equals", ["banning"], "ddtree", ("[depth, tree.token[node], ", "[depth, root, ")),
        (DECODING, "a_screen_of_ones", [], "ddtree", ("+= np.log(relevance", "+= np.exp(relevance")),
        (DECODING, "a_seeded_tree", [], "ddtree", ("chain = chain and score", "chain = node < 2 and chain and score")),
        (DECODING, "leviathan_gives", [], "leviathan", ("residual if total > 0 else p[ahead]", "p[ahead]")),
        (DECODING, "leviathans_accept", [], "leviathan", ("return len(q) + 1", "return len(q)")),
        (DECODING, "rolling_back", ["leviathan"], "leviathan", ("min(kept, ahead)", "kept")),
        (COMPRESSION, "the_best_tokens", [], "prefill", ("prefix + other < position", "prefix + other > position")),
        (COMPRESSION, "fewer_blocks", [], "prefill", ("most >= alpha", "most > alpha")),
        (COMPRESSION, "turboquants", [16, 3], "codebooks", ("(width - 3) / 2", "(width - 3)")),
        (COMPRESSION, "codes_of_any", [], "quantise", ("    if count:\n", "    if count > 4:\n")),
        (COMPRESSION, "spectral_bits", [], "codebooks", ("count * (low + 1))", "count * low)")),
        (COMPRESSION, "water_filling", [], "codebooks", ("4.0**bits", "2.0**bits")),
        (COMPRESSION, "spectralquant_beats", ["spectralquant"], "codebooks", ("basis.T[::-1]", "basis.T")),
    ],
    ids=lambda value: value if isinstance(value, str) and not value.startswith("test_") else "",
)
def test_the_other_gates(family, tests, gate, arguments, file, edit):
    (check,) = (found for name, found in vars(family(tests, file, edit)).items() if name.startswith(f"test_{gate}"))
    judge(checked(edit, CAUGHT_BY[gate]), lambda: check(*arguments))


@cases(
    by="timed.y ==",
    dot=("kernels", ("for i in range(len(a)):", "for i in range(len(a) - 1):"), "dot"),
    matvec=("kernels", ("widened(weights[row3, i])", "widened(weights[row2, i])"), "matvec"),
    relu=("kernels", ("max(d, floor)", "d"), "matvec_relu"),
    fp16=(
        "kernels",
        ("c += widened(weights[row2, i]) * x[i]", "c += np.float16(widened(weights[row2, i]) * x[i])"),
        "matvec_fp16",
    ),
    sparse=("kernels", ("count - count % 4, count", "count, count"), "matvec_sparse"),
    ternary=("kernels", ("i32(byte << 24) >> 30", "byte >> 6"), "matvec_ternary"),
    softmax_overflows=("kernels", ("(x[i] - peak)", "x[i]"), "softmax"),
    softmax_series_too_short=("kernels", ("+ rest * series)", ")"), "softmax"),
    rmsnorm=("kernels", (" + f32(1e-5)", ""), "rmsnorm"),
    attention=("kernels", ("np.sqrt(f32(len(query)))", "f32(len(query))"), "attention"),
    maxsim=("kernels", ("in range(len(document)):", "in range(len(document) - 1):"), "maxsim"),
)
def test_the_kernels(family, once, file, edit, arguments):
    tests = family("test_kernels", file, edit)
    tests.batch_of = lambda *sizes: 3
    judge(edit, lambda: tests.test_kernel(once, once, *arguments, rows=7, columns=21, seconds=0))


@cases(
    by="timed.y ==",
    gram_skips_a_vector=("simd", ("for row in range(rows):", "for row in range(1, rows):"), "gram"),
    gram_skips_the_last_panel=("simd", ("-(-columns // PANEL)", "columns // PANEL"), "gram"),
    gram_skips_the_diagonal=("simd", ("else i, width)", "else i + 1, width)"), "gram"),
    gram_writes_below_the_diagonal=("simd", ("0 if left < right else i,", "0,"), "gram"),
    gram_transposes_a_block=("simd", ("(panels[left], panels[right],", "(panels[right], panels[left],"), "gram"),
    outer_does_not_add=("simd", ("y[i, j] += factor", "y[i, j] = factor"), "outer"),
    outer_in_halves=("simd", ("factor = a[i]", "factor = np.float16(a[i])"), "outer"),
    exp_series_too_short=("simd", (" + rest * (f32(1 / 720) + rest * f32(1 / 5040))", ""), "exp"),
    exp_with_a_coarse_ln2=("simd", (" - whole * LN2_LOW", ""), "exp"),
    decay_of_the_new_too=("simd", ("kept * y[i] + added * x[i]", "kept * (y[i] + added * x[i])"), "decay_write"),
    decay_skips_a_write=(
        "simd",
        ("len(x)):\n        decay_write(", "1, len(x)):\n        decay_write("),
        "decay_write",
    ),
    hla_order=("hla", PAIRS_UPDATED_FIRST, "hla_step"),
    hla_without_its_mask=("hla", (" - q[i] * overlap[j, i]", ""), "hla_step"),
    hla_keeps_the_last_sequence=("simd", ("wipe(state)", "pass"), "hla_step"),
    ahla_keyed_by_the_query=("hla", ("k[i] * once", "q[i] * once"), "ahla_step"),
    ahla_without_a_divisor=("hla", ("f32(1)\n        once", "f32(0)\n        once"), "ahla_step"),
)
def test_the_simd_kernels(family, once, file, edit, arguments):
    tests = family("test_simd", file, edit)
    tests.batch_of = lambda *sizes: 2
    # Over a panel for the Gram matrix. The steps are slow as plain Python.
    columns = 5 if arguments[0] in tests.STEPS else 37
    judge(edit, lambda: tests.test_simd(once, once, *arguments, rows=7, columns=columns, seconds=0))


@faults(
    by="y[is_number] ==",
    wraps_where_it_should_overflow=("f32(89) if x[i] > f32(89) else x[i]", "x[i]"),
    never_reaches_zero=("f32(-104) if held < f32(-104)", "f32(-87) if held < f32(-87)"),
    loses_a_nan=Fault("f32(89) if x[i] > f32(89) else x[i]", "x[i] if x[i] < f32(89) else f32(89)", by="np.isnan("),
)
def test_the_ends_of_exp(family, edit):
    judge(edit, family("test_model_gates", "simd", edit).test_exp_holds_over_all_of_float32)


def test_a_side_too_long_for_the_reference_is_refused(once):
    with pytest.raises(pytest.fail.Exception, match="gram takes at most 2,048 columns, not 32,000"):
        test_simd.test_simd(once, once, "gram", rows=1, columns=32000, seconds=0)


@faults(
    dense_without_its_relu=Fault(
        "matvecs(up, x, hidden, True)", "matvecs(up, x, hidden, False)", by="found.first.y =="
    ),
    sparse_skips_a_token=Fault(
        "sparse_matvecs(columns, hidden, alive, y)",
        "sparse_matvecs(columns, hidden[:-1], alive, y)",
        by="found.second.y ==",
    ),
)
def test_sparse_against_dense(family, once, edit):
    tests = family("test_kernels", "batches", edit)
    judge(edit, lambda: tests.test_sparse_against_dense(once, once, 16))


@cases(
    by=LOGITS,
    residual_before_the_norm=(
        "model",
        ("rmsnorm(spare, x)\n", "rmsnorm(spare, x); x, x[:] = x.copy(), spare\n"),
        "flat",
    ),
    last_block_left_out=("kernels", ("range(0, len(y), 16)", "range(0, len(y) - 15, 16)"), "flat"),
    paged_scores_unscaled=("paged", ("1 / np.sqrt(size)", "1"), "paged"),
    raven_keeps_the_last_sequence=("raven", ("wipe(model.cache)", "pass"), "raven"),
    hla_order=("hla", PAIRS_UPDATED_FIRST, "hla"),
    ahla_keeps_the_last_sequence=("hla", ("wipe(state)", "pass"), "ahla"),
)
def test_the_forward_passes(family, once, file, edit, arguments):
    tests = family("test_forward", file, edit)
    judge(edit, lambda: tests.test_forward(once, once, *arguments, "target", 2, 0))


@faults(by=LOGITS, partial_page_dropped=PARTIAL_PAGE_DROPPED["by_a_fork"])
def test_the_forks(family, once, edit):
    tests = family("test_forward", "paged", edit)
    judge(edit, lambda: tests.test_forks(once, once, 3, 0))


@faults(by="np.roll(logits,", a_thread_idles=("flat_passes, models,", "flat_passes, models[1:],"))
def test_the_batch(family, once, edit):
    tests = family("test_forward", "test_forward", edit)
    judge(edit, lambda: tests.test_batch(once, once, 3, 2, 0))


@cases(
    by=REPLAY,
    biased=("leviathan", GREEDY_DRAFT, "leviathan", "coarse"),
    bonus_from_the_position_before=(
        "leviathan",
        ("sample(p[len(q)]", "sample(p[max(0, len(q) - 1)]"),
        "leviathan",
        "coarse",
    ),
    never_conditioned=("leviathan", ("condition(draft.cache, target.vectors[X])", "pass"), "conditioned", "coarse"),
    no_replay=(
        "leviathan",
        ("for earlier in range(position):", "for earlier in range(0):"),
        "leviathan_no_rollback",
        "coarse",
    ),
    tree_samples_from_the_root=("ddtree", ("sample(p[node]", "sample(p[0]"), "ddtree_screened", "micro"),
)
def test_the_decoders(family, once, file, edit, arguments):
    tests = family("test_decoding", file, edit)
    judge(edit, lambda: tests.test_decode(once, once, *arguments, 4, 0))


@faults(by="timed.marginals ==", rows_see_each_other=("cache[part, head, i, position + ahead] = 0", "pass"))
def test_the_blocks(family, once, edit):
    tests = family("test_decoding", "drafting", edit)
    judge(edit, lambda: tests.test_dflash(once, once, 2, 0))


@faults(by=REPLAY, scores_not_summed=("tree.score[node] + tree.logs", "tree.logs"))
def test_the_trees(family, once, edit):
    tests = family("test_decoding", "ddtree", edit)
    judge(edit, lambda: tests.test_tree(once, once, "ddtree", 4, 0))


@cases(
    by="kept == [",
    only_the_first_sixteen_scored=(
        "prefill",
        Fault("in range(len(prompt)):", "in range(CONTEXT):", by="timed.importance =="),
        "token",
        64,
        10,
    ),
    one_token_too_many=("prefill", ("better < wanted", "better <= wanted"), "token", 64, 10),
    last_blocks_dropped=("prefill", (" or block >= blocks - window", ""), "block", 128, 85),
)
def test_the_prefill(family, once, file, edit, arguments):
    tests = family("test_compression", file, edit)
    judge(edit, lambda: tests.test_prefill(once, once, *arguments, 1, 0))


@faults(
    by="restored == near(",
    rounds_down=Fault("codec.edges[i, code + (1 << bit) - 1]", "codec.centroids[i, code + (1 << bit)]", by=NEAREST),
    not_rotated_back=("codec.inverse", "codec.rotation"),
    length_lost=(" * length\n", "\n"),
)
def test_the_quantiser(family, once, edit):
    tests = family("test_compression", "quantise", edit)
    judge(edit, lambda: tests.test_quantise(once, once, "turboquant", 3, 16, 4, 0))
