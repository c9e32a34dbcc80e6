è
çÓ
.
Identity

input"T
output"T"	
Ttype
\
	LeakyRelu
features"T
activations"T"
alphafloat%ÍÌL>"
Ttype0:
2
C
Placeholder
output"dtype"
dtypetype"
shapeshape:"serve*2.19.18ˆ
d
xPlaceholder*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
U
y_1	LeakyRelux*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
alpha%ÍÌL>
D
yIdentityy_1*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ"Ñ*q
serving_default^

xÿÿÿÿÿÿÿÿÿ
x:0
yÿÿÿÿÿÿÿÿÿ
y:0tensorflow/serving/predict