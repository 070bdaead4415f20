"""The layers of neural networks on numpy: windows, norms, attention, losses and resizing.

Each takes an operator's operands, and its attributes by their names in TVM.
"""

import math
import re
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

Tensor = Any
Ints = Sequence[int]

# ---- Windows


def _parts(layout: str) -> dict[str, int]:
    """The axes of a layout such as `NCHW4c`. A small letter is the inner part of an axis."""
    return {axis: int(size or -1) for size, axis in re.findall(r"(\d*)(\D)", layout)}


def _plain(parts: Container[str], leading: str) -> list[str]:
    """The parts in the order of `NCDHW`, each inner one after its axis."""
    return [part for axis in leading + "DHW" for part in (axis, axis.lower()) if part in parts]


def _channels_first(x: Tensor, layout: str, leading: str = "NC") -> Tensor:
    parts = [*_parts(layout)]
    sizes, order = dict(zip(parts, x.shape, strict=True)), _plain(parts, leading)
    whole = [sizes[axis] * sizes.get(axis.lower(), 1) for axis in order if axis.isupper()]
    return x.transpose([parts.index(each) for each in order]).reshape(whole)


def _in_layout(x: Tensor, layout: str) -> Tensor:
    parts = _parts(layout)
    order = _plain(parts, "NC")
    whole = dict(zip(filter(str.isupper, order), x.shape, strict=True))
    sizes = [whole[p] // parts.get(p.lower(), 1) if p in whole else parts[p] for p in order]
    return x.reshape(sizes).transpose([order.index(each) for each in parts])


def _padded(x: Tensor, padding: Ints, value: Any = 0) -> Tensor:
    """`padding` has the start of each of the last axes, and then the end of each."""
    count = len(padding) // 2
    widths = [(0, 0)] * (x.ndim - count) + [*zip(padding[:count], padding[count:], strict=True)]
    return np.pad(x, widths, constant_values=value)


def _taps(window: Ints, counts: Ints, strides: Ints, dilation: Ints) -> Iterator[tuple[Any, Any]]:
    """Each place in a window, with the index of all that it meets as the window slides."""
    for tap in np.ndindex(*window):
        steps = zip(tap, counts, strides, dilation, strict=True)
        yield (..., *tap), (..., *[slice(k * d, k * d + n * s, s) for k, n, s, d in steps])


def _positions(shape: Ints, window: Ints, strides: Ints, dilation: Ints) -> list[int]:
    steps = zip(shape[-len(window) :], window, strides, dilation, strict=True)
    counts = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in steps]
    if min(counts) < 1:
        raise ValueError("the window is larger than the padded input")
    return counts


def conv(
    x: Tensor, w: Tensor, *, strides: Ints, padding: Ints, dilation: Ints, groups: int,
    data_layout: str, kernel_layout: str, out_layout: str | None,
) -> Tensor:  # fmt: skip
    x, w = (
        _padded(_channels_first(x, data_layout), padding),
        _channels_first(w, kernel_layout, "OI"),
    )
    if x.shape[1] != w.shape[1] * groups:
        raise ValueError(f"the input has {x.shape[1]} channels, not {w.shape[1] * groups}")
    counts = _positions(x.shape, w.shape[2:], strides, dilation)
    each_group = len(x), groups, w.shape[1], math.prod(counts)
    out: Tensor = sum(
        w[tap].reshape(groups, -1, w.shape[1]) @ x[met].reshape(each_group)
        for tap, met in _taps(w.shape[2:], counts, strides, dilation)
    )
    return _in_layout(out.reshape(len(x), len(w), *counts), out_layout or data_layout)


def conv_transpose(
    x: Tensor, w: Tensor, *, strides: Ints, padding: Ints, output_padding: Ints, dilation: Ints,
    groups: int, data_layout: str, kernel_layout: str, out_layout: str | None,
) -> Tensor:  # fmt: skip
    x, w = _channels_first(x, data_layout), _channels_first(w, kernel_layout, "IO")
    counts, channels = x.shape[2:], w.shape[1] * groups
    steps = zip(counts, w.shape[2:], strides, dilation, output_padding, strict=True)
    sizes = [(n - 1) * s + (k - 1) * d + 1 + extra for n, k, s, d, extra in steps]
    out: Tensor = np.zeros((len(x), channels, *sizes), np.result_type(x, w))
    grouped = x.reshape(len(x), groups, -1, math.prod(counts))
    for tap, met in _taps(w.shape[2:], counts, strides, dilation):
        weights = w[tap].reshape(groups, -1, w.shape[1]).swapaxes(1, 2)
        out[met] += (weights @ grouped).reshape(len(x), channels, *counts)
    kept = [slice(padding[i], n - padding[i + len(sizes)]) for i, n in enumerate(sizes)]
    return _in_layout(out[(..., *kept)], out_layout or data_layout)


def pool(
    is_max: bool, x: Tensor, *, pool_size: Ints, strides: Ints, dilation: Ints, padding: Ints,
    ceil_mode: bool, count_include_pad: bool, layout: str, out_layout: str | None,
) -> Tensor:  # fmt: skip
    x, rank = _channels_first(x, layout), len(pool_size)
    # With `ceil_mode` a last window may hang over the end, unless it starts in the padding.
    overhang = [0] * rank + [stride - 1 if ceil_mode else 0 for stride in strides]
    whole = np.add(padding, overhang).tolist()
    inside = np.ones(x.shape[2:], x.dtype)
    counts = _positions(_padded(inside, whole).shape, pool_size, strides, dilation)
    for i in range(rank if ceil_mode else 0):
        counts[i] -= (counts[i] - 1) * strides[i] >= x.shape[2 + i] + padding[i]
    taps = [met for _, met in _taps(pool_size, counts, strides, dilation)]
    if is_max:
        x = _padded(x, whole, (np.finfo if x.dtype.kind == "f" else np.iinfo)(x.dtype).min)
        out = np.max([x[met] for met in taps], 0)
    else:
        x, inside = (
            _padded(x, whole),
            _padded(_padded(inside, padding, count_include_pad), overhang),
        )
        out = np.sum([x[met] for met in taps], 0) / np.sum([inside[m] for m in taps], 0).clip(1)
    return _in_layout(out, out_layout or layout)


def adaptive_avg_pool(
    x: Tensor, *, output_size: Ints | None, layout: str, out_layout: str | None
) -> Tensor:
    x = _channels_first(x, layout)
    for axis, count in enumerate(output_size or (), 2):
        n = x.shape[axis]
        spans = [range(i * n // count, -(-(i + 1) * n // count)) for i in range(count)]
        x = np.stack([x.take(span, axis).mean(axis) for span in spans], axis)
    return _in_layout(x, out_layout or layout)


PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(x: Tensor, *, pad_width: Ints, pad_value: float, pad_mode: str) -> Tensor:
    options: Any = {"constant_values": pad_value} if pad_mode == "constant" else {}
    mode: Any = PAD_MODES[pad_mode]
    return np.pad(x, np.reshape(pad_width, (-1, 2)), mode, **options)


def pixel_shuffle(x: Tensor, *, upscale_factor: int) -> Tensor:
    (*outer, _, height, width), r = x.shape, upscale_factor
    blocks = x.reshape(-1, r, r, height, width).transpose(0, 3, 1, 4, 2)
    return blocks.reshape(*outer, -1, height * r, width * r)


# Where element `i` of `new` lies among `old` elements.
COORDINATES: dict[str, Any] = {
    "half_pixel": lambda i, old, new: (i + 0.5) * (old / new) - 0.5,
    "pytorch_half_pixel": lambda i, old, new: ((i + 0.5) * (old / new) - 0.5) * (new > 1),
    "tf_half_pixel_for_nn": lambda i, old, new: (i + 0.5) * (old / new),
    "align_corners": lambda i, old, new: i * ((old - 1) / max(new - 1, 1)),
    "asymmetric": lambda i, old, new: i * (old / new),
}
ROUNDINGS: dict[str, Any] = {
    "round": np.rint,
    "floor": lambda x: np.floor(x + 1e-5),
    "ceil": lambda x: np.ceil(x - 1e-5),
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


def resize(
    x: Tensor, size: Ints, *, layout: str, method: str, coordinate_transformation_mode: str,
    rounding_method: str, **for_other_methods: Any,
) -> Tensor:  # fmt: skip
    x, mode = _channels_first(x, layout), coordinate_transformation_mode
    rounded = ROUNDINGS[rounding_method or ("round" if mode == "align_corners" else "floor")]
    for axis, new in enumerate(size, 2):
        at = COORDINATES[mode](np.arange(new, dtype=np.float32), x.shape[axis], new)
        if method == "linear":
            low = np.floor(at).astype(int)
            share = along(axis, at - low, x)
            x = x.take(low, axis, mode="clip") * (1 - share) + (
                x.take(low + 1, axis, mode="clip") * share
            )
        else:
            x = x.take(rounded(at).astype(int), axis, mode="clip")
    return _in_layout(x, layout)


# ---- Norms


def along(axes: int | Ints, values: Tensor, x: Tensor) -> Tensor:
    """Values for some axes of `x`, shaped to broadcast against it."""
    places = np.arange(x.ndim)[np.atleast_1d(axes)].tolist()
    values = np.reshape(values, np.shape(values) or [1] * len(places))
    values = values.reshape(values.shape + (1,) * (x.ndim - len(places)))
    return np.moveaxis(values, range(len(places)), places)


def _standardized(x: Tensor, axes: Ints, epsilon: float) -> Tensor:
    mean, variance = x.mean(tuple(axes), keepdims=True), x.var(tuple(axes), keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon)


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, *, axes: Ints, epsilon: float) -> Tensor:
    return _standardized(x, axes, epsilon) * along(axes, gamma, x) + along(axes, beta, x)


def rms_norm(x: Tensor, weight: Tensor, *, axes: Ints, epsilon: float) -> Tensor:
    return x / np.sqrt((x * x).mean(tuple(axes), keepdims=True) + epsilon) * along(axes, weight, x)


def instance_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, channel_axis: int, axes: Ints, epsilon: float
) -> Tensor:
    scale, shift = along(channel_axis, gamma, x), along(channel_axis, beta, x)
    return _standardized(x, axes, epsilon) * scale + shift


def group_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, num_groups: int, channel_axis: int, axes: Ints,
    epsilon: float,
) -> Tensor:  # fmt: skip
    c = channel_axis % x.ndim
    groups = x.reshape(*x.shape[:c], num_groups, -1, *x.shape[c + 1 :])
    within = [c + 1, *[axis % x.ndim + (axis % x.ndim > c) for axis in axes]]
    out = _standardized(groups, within, epsilon).reshape(x.shape)
    return out * along(c, gamma, x) + along(c, beta, x)


def batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, moving_mean: Tensor, moving_var: Tensor, *, axis: int,
    epsilon: float, center: bool, scale: bool, momentum: float, training: bool,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    mean, variance = moving_mean, moving_var
    if training:
        others = tuple([each for each in range(x.ndim) if each != axis % x.ndim])
        mean, variance = x.mean(others), x.var(others)
        moving_mean = (1 - momentum) * moving_mean + momentum * mean
        moving_var = (1 - momentum) * moving_var + momentum * variance
    out = (x - along(axis, mean, x)) / np.sqrt(along(axis, variance, x) + epsilon)
    out = out * along(axis, gamma, x) if scale else out
    return out + along(axis, beta, x) if center else out, moving_mean, moving_var


# ---- Attention and losses


def softmax(x: Tensor, *, axis: int) -> Tensor:
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def attention(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor = 0, *, scale: float | None,
    causal_mask: str | None,
) -> Tensor:  # fmt: skip
    k, v = (each.repeat(q.shape[2] // each.shape[2], 2) for each in (k, v))
    scores = q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1)
    scores = scores * (q.shape[3] ** -0.5 if scale is None else scale) + bias
    if causal_mask:
        rows, columns = scores.shape[2:]
        diagonal = 0 if causal_mask == "TopLeft" else abs(rows - columns)
        scores = np.where(np.tri(rows, columns, diagonal, bool), scores, -np.inf)
    return (softmax(scores, axis=-1) @ v.transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3)


def nll_loss(
    x: Tensor, targets: Tensor, weights: Tensor = None, *, reduction: str, ignore_index: int
) -> Tensor:
    axis, counts = min(x.ndim - 1, 1), targets != ignore_index
    classes = in_bounds(np.where(counts, targets, 0), x.shape[axis])
    weights = np.where(counts, 1 if weights is None else weights[classes], 0)
    picked = np.take_along_axis(x, np.expand_dims(classes, axis), axis).squeeze(axis)
    losses = np.where(counts, -picked * weights, 0)
    if reduction == "none":
        return losses
    return losses.sum() / (weights.sum() if reduction == "mean" else 1)


def in_bounds(indices: Tensor, size: int) -> Tensor:
    """Indices that are checked, since TVM would read whatever lies outside."""
    indices = np.asarray(indices)
    if (outside := indices[(indices < 0) | (indices >= size)]).size:
        raise IndexError(f"index {outside[0]} is out of bounds for an axis whose size is {size}")
    return indices
