// A function for each kind of call that a script can make.
util.global private mutable @total = dense<0.0> : tensor<4xf32>

func.func @accumulate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %total = util.global.load @total : tensor<4xf32>
  %sum = arith.addf %total, %x : tensor<4xf32>
  util.global.store %sum, @total : tensor<4xf32>
  return %sum : tensor<4xf32>
}

func.func @numbers(%x: tensor<4xf32>, %i: i32, %wide: i64, %f: f32) -> (i32, i64, f32) {
  %c1 = arith.constant 1 : index
  %element = tensor.extract %x[%c1] : tensor<4xf32>
  %product = arith.mulf %element, %f : f32
  %square = arith.muli %i, %i : i32
  %twice = arith.addi %wide, %wide : i64
  return %square, %twice, %product : i32, i64, f32
}

func.func @square(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %square = arith.mulf %x, %x : tensor<?x?xf32>
  return %square : tensor<?x?xf32>
}

func.func @square_into(%x: tensor<4xf32>, %into: tensor<4xf32> {iree.abi.output = 0 : index}) -> tensor<4xf32> {
  %square = arith.mulf %x, %x : tensor<4xf32>
  return %square : tensor<4xf32>
}

func.func @types(%a: tensor<2xi1>, %b: tensor<2xi8>, %c: tensor<2xui16>, %d: tensor<2xi64>, %e: tensor<2xf16>, %f: tensor<2xbf16>, %g: tensor<2xf8E4M3FN>, %h: tensor<2xcomplex<f32>>)
    -> (tensor<2xi1>, tensor<2xi8>, tensor<2xui16>, tensor<2xi64>, tensor<2xf16>, tensor<2xbf16>, tensor<2xf8E4M3FN>, tensor<2xcomplex<f32>>) {
  return %a, %b, %c, %d, %e, %f, %g, %h : tensor<2xi1>, tensor<2xi8>, tensor<2xui16>, tensor<2xi64>, tensor<2xf16>, tensor<2xbf16>, tensor<2xf8E4M3FN>, tensor<2xcomplex<f32>>
}

func.func @count(%list: !util.list<i32>) -> i32 {
  %size = util.list.size %list : !util.list<i32>
  %count = arith.index_cast %size : index to i32
  return %count : i32
}
