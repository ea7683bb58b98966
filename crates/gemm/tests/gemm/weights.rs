//! Weights of another type than the other matrices. The Python package's tests compare with GGUF's own quantizer.

use fastrand::Rng;
use gemmcrowd_gemm::{Activation, BiasAxis, Gemm, Layout, Matrix, WeightType};
use half::f16;

use crate::opencl::{self, download, upload};

/// Q8_0 blocks whose products are exact, and the weights that they stand for.
fn q8_0(rng: &mut Rng, count: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut values) = (Vec::new(), Vec::new());
    for _ in 0..count / 32 {
        let scale = f32::from(rng.i8(-4..=4)) / 4.0;
        let quants = [(); 32].map(|()| rng.i8(..));
        bytes.extend(f16::from_f32(scale).to_le_bytes().into_iter().chain(quants.map(i8::cast_unsigned)));
        values.extend(quants.map(|quant| scale * f32::from(quant)));
    }
    (bytes, values)
}

#[test]
fn a_batch_of_linear_layers_is_the_same_in_both_layouts_with_shared_or_separate_weights() {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(1));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    let (batch, tokens, outputs, inputs) = (3, 2, 21, 320);
    let mut numbers = |count| (0..count).map(|_| f32::from(rng.i8(-4..=4))).collect::<Vec<_>>();
    let (x, bias) = (numbers(batch * tokens * inputs), numbers(outputs));
    let (bytes, values) = q8_0(&mut rng, batch * outputs * inputs);
    let (buffers, row_bytes) = ((upload(&queue, &x), upload(&queue, &bytes), upload(&queue, &bias)), inputs / 32 * 34);

    for rows_apart in [0, outputs] {
        let output = |index: usize| {
            let (token, output) = (index / outputs, index % outputs);
            let row = &values[(token / tokens * rows_apart + output) * inputs..][..inputs];
            (row.iter().zip(&x[token * inputs..]).map(|(weight, x)| weight * x).sum::<f32>() + bias[output]).max(0.0)
        };
        let expected: Vec<_> = (0..batch * tokens * outputs).map(output).collect();
        let x = Matrix::new(&buffers.0, inputs).stride(tokens * inputs);
        let weights =
            Matrix::weights(WeightType::Q8_0, &buffers.1, row_bytes).transposed().stride(rows_apart * row_bytes);
        for (layout, size, a, b, axis) in [
            (Layout::RowMajor, [tokens, outputs, inputs], x, weights, BiasAxis::Columns),
            (Layout::ColumnMajor, [outputs, tokens, inputs], weights, x, BiasAxis::Rows),
        ] {
            let y = upload(&queue, &vec![f32::NAN; expected.len()]);
            let c = Matrix::new(&y, outputs).stride(tokens * outputs);
            let c = c.bias(axis, &buffers.2, 0).activation(Activation::Relu);
            gemm.enqueue_batch(layout, size, batch, 1.0, a, b, 0.0, c).unwrap();
            assert_eq!(download(&y), expected, "{layout:?}, {rows_apart} rows apart");
        }
    }
}
