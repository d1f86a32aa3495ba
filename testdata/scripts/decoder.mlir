// One head of attention over a cache of 512 rows. The position is the module's own state.
util.global private mutable @position = dense<0> : tensor<i32>
util.global private @embedding = #stream.parameter.named<"model"::"embedding"> : tensor<16x32xf32>

func.func @step(%token: tensor<i32>, %cache: tensor<512x32xf32>) -> (tensor<512x32xf32>, tensor<16xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant dense<1> : tensor<i32>
  %embedding = util.global.load @embedding : tensor<16x32xf32>
  %position = util.global.load @position : tensor<i32>
  %word = tensor.extract %token[] : tensor<i32>
  %word_index = arith.index_cast %word : i32 to index
  %row = tensor.extract %position[] : tensor<i32>
  %row_index = arith.index_cast %row : i32 to index
  %x = tensor.extract_slice %embedding[%word_index, 0] [1, 32] [1, 1] : tensor<16x32xf32> to tensor<32xf32>
  %grown = tensor.insert_slice %x into %cache[%row_index, 0] [1, 32] [1, 1] : tensor<32xf32> into tensor<512x32xf32>

  %empty512 = tensor.empty() : tensor<512xf32>
  %zeros512 = linalg.fill ins(%zero : f32) outs(%empty512 : tensor<512xf32>) -> tensor<512xf32>
  %scores = linalg.matvec ins(%grown, %x : tensor<512x32xf32>, tensor<32xf32>) outs(%zeros512 : tensor<512xf32>) -> tensor<512xf32>
  %shares = linalg.softmax dimension(0) ins(%scores : tensor<512xf32>) outs(%empty512 : tensor<512xf32>) -> tensor<512xf32>
  %empty32 = tensor.empty() : tensor<32xf32>
  %zeros32 = linalg.fill ins(%zero : f32) outs(%empty32 : tensor<32xf32>) -> tensor<32xf32>
  %mixed = linalg.vecmat ins(%shares, %grown : tensor<512xf32>, tensor<512x32xf32>) outs(%zeros32 : tensor<32xf32>) -> tensor<32xf32>
  %empty16 = tensor.empty() : tensor<16xf32>
  %zeros16 = linalg.fill ins(%zero : f32) outs(%empty16 : tensor<16xf32>) -> tensor<16xf32>
  %logits = linalg.matvec ins(%embedding, %mixed : tensor<16x32xf32>, tensor<32xf32>) outs(%zeros16 : tensor<16xf32>) -> tensor<16xf32>

  %next = arith.addi %position, %one : tensor<i32>
  util.global.store %next, @position : tensor<i32>
  return %grown, %logits : tensor<512x32xf32>, tensor<16xf32>
}
