//! Calls that must not reach the device.

use gemmcrowd_gemm::{
    Activation, BiasAxis, Error, Gemm, Layout, Matrix, WeightType,
    ocl::{CommandQueueProperties, Queue},
};

use crate::opencl::{self, download, upload};

fn refusal(queue: &Queue, layout: Layout, size: [usize; 3], [a, b, c]: [Matrix<f32>; 3]) -> Error {
    Gemm::untuned(queue).unwrap().enqueue(layout, size, 1.0, a, b, 0.0, c).unwrap_err()
}

#[test]
fn a_buffer_one_element_short_is_refused_by_name_and_c_is_left_alone() {
    let queue = opencl::queue();
    // A is 2 x 4, B is 4 x 3 and C is 2 x 3, each at offset 1 with a leading dimension of 5.
    for (layout, needs) in [(Layout::ColumnMajor, [18, 15, 13]), (Layout::RowMajor, [10, 19, 9])] {
        for (short, name) in ["A", "B", "C"].into_iter().enumerate() {
            let buffers = [0, 1, 2].map(|i| upload(&queue, &vec![7.0; needs[i] - usize::from(i == short)]));
            let matrices = buffers.each_ref().map(|buffer| Matrix::new(buffer, 5).offset(1));
            let message = format!("{name} needs {} elements, and its buffer holds {}", needs[short], needs[short] - 1);
            assert_eq!(refusal(&queue, layout, [2, 3, 4], matrices), Error::BufferTooShort(message));
            assert!(download(&buffers[2]).iter().all(|&element| element == 7.0));
        }
    }
}

#[test]
fn arguments_that_cannot_be_used_are_named() {
    let queue = opencl::queue();
    let (ours, foreign) = (upload(&queue, &[0.0; 16]), upload(&opencl::queue(), &[0.0; 16]));
    let other = upload(&queue, &[0.0; 16]);
    let third = upload(&queue, &[0.0; 16]);
    let (output, blocks) = (Matrix::new(&third, 4), Matrix::weights(WeightType::Q4_0, &ours, 18));
    let (sound, apart) = (Matrix::new(&ours, 4), Matrix::new(&other, 4));
    for (size, matrices, words) in [
        ([4; 3], [Matrix::new(&ours, 3), sound, sound], "leading dimension of A is 3"),
        ([4; 3], [sound, Matrix::new(&ours, usize::MAX), sound], "leading dimension of B"),
        ([4; 3], [sound, sound, sound.offset(usize::MAX)], "offset of C"),
        ([4; 3], [sound, sound, sound.transposed()], "C cannot be transposed"),
        ([4; 3], [sound, Matrix::new(&foreign, 4), sound], "B belongs to another context"),
        ([4; 3], [sound, apart, sound], "C overlaps A"),
        ([2; 3], [apart, sound.offset(5), sound], "C overlaps B"),
        ([4; 3], [apart, apart, sound.bias(BiasAxis::Rows, &ours, 12)], "C overlaps the bias"),
        ([4; 3], [sound, apart, output.bias(BiasAxis::Rows, &foreign, 0)], "the bias belongs to another context"),
        ([4; 3], [sound.activation(Activation::Relu), apart, output], "only C can have"),
        ([1, 1, 16], [blocks.transposed(), apart, output], "k must be a multiple"),
        ([1, 1, 32], [blocks, apart, output], "lie along k"),
        ([1, 1, 32], [blocks.transposed().offset(1), apart, output], "must be even"),
        ([1, 1, 32], [apart, blocks.transposed(), output], "weights must be A in a column-major product"),
        ([4, 4, (1 << 24) + 1], [sound; 3], "size 16777217"),
        ([usize::MAX, 4, 4], [sound; 3], "is above 16777216"),
    ] {
        let error = refusal(&queue, Layout::ColumnMajor, size, matrices);
        assert!(matches!(&error, Error::InvalidArgument(message) if message.contains(words)), "{words}: {error:?}");
    }
}

#[test]
fn an_out_of_order_queue_is_refused() {
    let queue = opencl::queue();
    let properties = Some(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let unordered = Queue::new(&queue.context(), queue.device(), properties).unwrap();
    assert!(matches!(Gemm::untuned(&unordered), Err(Error::InvalidArgument(_))));
}
